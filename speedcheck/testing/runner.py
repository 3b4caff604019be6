"""Running the laws of one subject: skipping, sharing the budget, and the timeout."""

import math
import threading
from dataclasses import replace
from functools import partial
from typing import Any

from speedcheck._shared.verdict import Verdict
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.testing.budget import Limits, read_status
from speedcheck.testing.execution.executor import CallAborted, Executor
from speedcheck.testing.kinds import KINDS
from speedcheck.testing.law_definitions.base import LawDefinition
from speedcheck.testing.options import FileObject, parse_options
from speedcheck.testing.results import Counterexample, Result, Side
from speedcheck.testing.session import Evaluation, Session, make_result, render_rerun

_DEFAULT_CALL_BUDGET = 1_000_000
# Above this alphabet size, a predictor's results hold `_DEFAULT_OUTPUT_BUDGET` numbers in all.
_LARGE_ALPHABET_SIZE = 1000
_DEFAULT_OUTPUT_BUDGET = 400_000_000
_MIN_DEFAULT_TOKEN_BUDGET = 4000
# The budget that is reserved for each later law, unless its equal share is smaller.
_MIN_RESERVE = Limits(calls=100, tokens=400)
_SIGKILL_STATUS = -9
_MAX_INPUT_TEXT_LENGTH = 200


class Suite:
    """The laws of `kind_name` for `user_object`, each of which is run at most once.

    No result depends on which other laws were requested. The subject is loaded on first use.
    """

    def __init__(self, user_object: Any, kind_name: str, keywords: dict[str, Any]) -> None:
        """Select the laws. Raise `InputError` if `kind_name` or one of `keywords` is invalid."""
        if not isinstance(kind_name, str) or kind_name not in KINDS:
            raise make_unknown_name_error("kind of subject", str(kind_name), KINDS)
        kind = KINDS[kind_name]
        self.kind = kind_name
        self.options = parse_options(keywords, kind_name, kind.option_names)
        self.laws = {law.name: law for law in kind.laws if law.is_listed(self.options)}
        for name in self.options.expected_failures:
            if name not in self.laws:
                raise make_unknown_name_error(f"law of {kind_name}s:", str(name), self.laws)
        self._user_object = FileObject(user_object) if isinstance(user_object, str) else user_object
        self._create_session = partial(Session, kind_name, self._user_object, self.options)
        self._executor = Executor(self._create_session, self.options.isolate)
        self._applicable_laws = [
            law for law in self.laws.values() if not law.get_skip_reason(self.options)
        ]
        self._results: dict[str, Result] = {}
        self._lock = threading.RLock()

    def fetch_result(self, name: str) -> Result:
        """Return the cached result of the law `name`, running the law on the first request.

        Earlier laws that it depends on are run first. The worker process is closed once every
        applicable law has a result.
        """
        with self._lock:
            if name not in self._results:
                self._results[name] = self._run_law(self.laws[name])
                if all(law.name in self._results for law in self._applicable_laws):
                    self.close()
            return self._results[name]

    def make_undecided_result(self, name: str, reason: str) -> Result:
        """Return the result of the law `name` if it is left undecided for `reason`."""
        return make_result(self.laws[name], self.options, Verdict.UNDECIDED, reason)

    def close(self) -> None:
        """Release the copies of the subject, and its worker process."""
        self._executor.close()

    def _run_law(self, law: LawDefinition) -> Result:
        """Run `law` and return its result, unless the options or the first law make it a skip.

        Earlier laws that it depends on are run first. Unless `isolate` is set, the first law is
        rerun in this process if a pickled subject raised on the empty history.
        """
        skip_reason = law.get_skip_reason(self.options)
        first_law = self._applicable_laws[0]
        if not skip_reason and law is not first_law:
            first_result = self.fetch_result(first_law.name)
            if law.needs_first_law and not first_result.held:
                skip_reason = f"{first_law.name} is {first_result.verdict}"
        if skip_reason:
            return make_result(law, self.options, Verdict.SKIPPED, skip_reason)
        limits = self._allocate_budget(law)
        result, raises_on_empty_history = self._evaluate_law(law, limits)
        is_transferred = self._executor.is_isolated and not isinstance(
            self._user_object, FileObject
        )
        if (
            raises_on_empty_history
            and law is first_law
            and is_transferred
            and self.options.isolate is None
        ):
            return self._confirm_exception(law, result, limits)
        return result

    def _confirm_exception(
        self, law: LawDefinition, worker_result: Result, limits: Limits
    ) -> Result:
        """Rerun `law` in this process, since pickling may have caused the exception in the worker.

        Return the new result, or `worker_result` if the new one is undecided, with the cost of both
        runs, which share `limits`. Later laws also run in this process.
        """
        self.close()
        self._executor = Executor(self._create_session, isolate=False)
        remaining_limits = Limits(
            limits.calls - worker_result.calls, limits.tokens - worker_result.tokens
        )
        result, _ = self._evaluate_law(law, remaining_limits)
        call_count = worker_result.calls + result.calls
        token_count = worker_result.tokens + result.tokens
        is_decided = result.verdict is not Verdict.UNDECIDED
        return replace(
            result if is_decided else worker_result, calls=call_count, tokens=token_count
        )

    def _evaluate_law(self, law: LawDefinition, limits: Limits) -> Evaluation:
        """Return the evaluation of `law` within `limits`, also after a timeout or an exit."""
        try:
            evaluation: Evaluation = self._executor.call_service(
                law.name, limits, timeout_seconds=self.options.seconds
            )
        except CallAborted as error:
            return error.provisional_result or Evaluation(self._make_aborted_result(law, error))
        return evaluation

    def _make_aborted_result(self, law: LawDefinition, error: CallAborted) -> Result:
        """Return the result of `law` after the timeout or the process exit that `error` describes.

        Raise `InputError` if the process exited while it was loading the subject.
        """
        status = read_status(error.status)
        progress_text = "while loading the subject"
        if error.has_started:
            progress_text = (
                f"last on the input {status.input_text[:_MAX_INPUT_TEXT_LENGTH]}"
                if status.input_text
                else "before any call"
            )
        create_result = partial(
            make_result, law, self.options, calls=status.call_count, tokens=status.token_count
        )
        if error.exit_status is None:
            reason = f"timed out after `seconds` = {self.options.seconds:g}, {progress_text}"
            return create_result(Verdict.UNDECIDED, reason)
        if error.exit_status == _SIGKILL_STATUS:
            reason = f"its process was killed, perhaps for lack of memory, {progress_text}"
            return create_result(Verdict.UNDECIDED, reason)
        exit_text = f"its process ended with status {error.exit_status}"
        if not error.has_started:
            raise InputError(f"{exit_text} {progress_text}")
        history = status.input_text.strip("'")
        rerun_line = render_rerun(self.kind, self._user_object, self.options)
        hint = "it calls os._exit, or compiled code in it crashes"
        left = Side("exited", exit_text)
        counterexample = Counterexample(
            history, left, "=", Side("", "a return value"), rerun_line, hint
        )
        return create_result(
            Verdict.REFUTED, f"{exit_text}, {progress_text}", counterexample=counterexample
        )

    def _allocate_budget(self, law: LawDefinition) -> Limits:
        """Return the maximum numbers of calls and tokens that `law` may use.

        Without `budget` or a token limit, the default call budget is divided equally. Otherwise the
        budget is allocated in order, so the earlier laws are run first: `law` gets what they did
        not use, minus a reserve for each later law.
        """
        options = self.options
        total_limits = Limits(options.budget or _DEFAULT_CALL_BUDGET, self._get_token_budget())
        law_count = len(self._applicable_laws)
        if options.budget is None and total_limits.tokens == math.inf:
            return Limits(total_limits.calls // law_count)
        earlier_laws = self._applicable_laws[: self._applicable_laws.index(law)]
        earlier_results = [self.fetch_result(earlier_law.name) for earlier_law in earlier_laws]
        later_law_count = law_count - len(earlier_laws) - 1
        remaining_calls = total_limits.calls - sum(result.calls for result in earlier_results)
        remaining_tokens = total_limits.tokens - sum(result.tokens for result in earlier_results)
        return Limits(
            _subtract_reserve(remaining_calls, later_law_count, _MIN_RESERVE.calls),
            _subtract_reserve(remaining_tokens, later_law_count, _MIN_RESERVE.tokens),
        )

    def _get_token_budget(self) -> float:
        """Return `token_budget`, which by default limits only predictors over large alphabets."""
        alphabet = self.options.alphabet
        alphabet_size = len(alphabet) if isinstance(alphabet, str | tuple) else alphabet
        if self.options.token_budget is not None:
            return self.options.token_budget
        if (
            self.kind == "predictor"
            and isinstance(alphabet_size, int)
            and alphabet_size > _LARGE_ALPHABET_SIZE
        ):
            return max(_DEFAULT_OUTPUT_BUDGET // alphabet_size, _MIN_DEFAULT_TOKEN_BUDGET)
        return math.inf


def _subtract_reserve(remaining_budget: float, later_law_count: int, min_reserve: float) -> float:
    """Return `remaining_budget` minus a reserve for each of `later_law_count` laws, rounded down.

    The reserve is 3/4 of an equal share, increased to `min_reserve` but at most an equal share. An
    infinite budget is returned unchanged.
    """
    if remaining_budget == math.inf:
        return remaining_budget
    mean_allocation = remaining_budget / (later_law_count + 1)
    reserve = min(mean_allocation, max(mean_allocation * 3 / 4, min_reserve))
    return math.floor(remaining_budget - later_law_count * reserve)
