"""Adapters of a predictor's other interfaces: its joint mass, and its incremental form."""

from collections.abc import Iterator
from operator import attrgetter, methodcaller
from typing import Any

from speedcheck.model.prediction import Measure
from speedcheck.model.validation import accepts_arguments
from speedcheck.testing.adapters.predictor_forms import StatefulForm, is_stateful_predictor
from speedcheck.testing.adapters.predictors import PredictorAdapter
from speedcheck.testing.adapters.subject import Subject, get_object_name
from speedcheck.testing.alphabets import String
from speedcheck.testing.number_parsing import Number, NumberParser, Prediction
from speedcheck.testing.outcomes import NotApplicable
from speedcheck.testing.reproduction import Code, RecordedCall

_INCREMENTAL_INTERFACE = (
    "an object with predict() and update(symbol), a class or a factory of one, or a function"
    " step(state, symbol) that returns a prediction and a state"
)


class JointAdapter:
    """Calls the function or attribute that gives the mass of a string under `predictor`.

    Raises:
        NotApplicable: If `predictor` has no such attribute, and the option `joint` is not given.
    """

    def __init__(self, predictor: PredictorAdapter) -> None:
        """Select the mass function of `predictor` and its parser.

        If the scale of the masses is unknown, it is inferred from a call on the empty string.
        """
        self.predictor = predictor
        self._masses: dict[String, Number] = {}
        self._joint = predictor.options.joint
        instance = predictor.source.inspected_instance
        self._attribute = "__call__"
        if self._joint is None and not isinstance(instance, Measure):
            attribute_names = [
                name for name in ("mass", "log_probability") if hasattr(instance, name)
            ]
            if not attribute_names:
                raise NotApplicable(
                    "it has no `mass` or `log_probability`, and no `joint` is given"
                )
            self._attribute = attribute_names[0]
        self._is_method = self._joint is None and callable(getattr(instance, self._attribute))
        self._reads_state = self._joint is None and predictor.is_stateful
        if self._attribute == "log_probability":
            self.parser = NumberParser("log")
        else:
            with predictor.guard_call((), RecordedCall(self._build_mass_expression, ((),))):
                self.parser = predictor.create_mass_parser(lambda: self._call_mass(()))

    def fetch_mass(self, x: String) -> Number:
        """Return the predictor's cached mass of `x`, querying it on a miss, and record the call.

        Failures of the call are converted by `guard_call`.
        """
        call = self.predictor.record_call(self._build_mass_expression, x)
        if x not in self._masses:
            with self.predictor.guard_call(x, call):
                self._masses[x] = self.parser.parse_mass(self._call_mass(x))
        return self._masses[x]

    def _call_mass(self, x: String) -> Any:
        """Return the unparsed result of the predictor's mass function or attribute for `x`."""
        meter = self.predictor.meter
        if self._reads_state:
            read_mass = (
                methodcaller(self._attribute) if self._is_method else attrgetter(self._attribute)
            )
            return meter.call_subject(read_mass, self.predictor.advance_cached_predictor(x))
        function = self._joint
        if function is None:
            function = getattr(self.predictor.source.primary_object, self._attribute)
        history = self.predictor.alphabet.decode_string(x)
        meter.report_input(repr(history))
        return meter.call_subject(function, history, token_count=len(x))

    def _build_mass_expression(self, x: String) -> object:
        """Return an expression for `_call_mass(x)`."""
        attribute = "" if self._attribute == "__call__" else f".{self._attribute}"
        if self._reads_state:
            updated_predictor = self.predictor.stateful_form.build_predictor_expression(x)
            return Code("{}" + attribute + ("()" if self._is_method else ""), updated_predictor)
        history = self.predictor.alphabet.decode_string(x)
        if self._joint is not None:
            return Code(get_object_name(self._joint, "joint") + "({})", history)
        return Code(
            "{}" + attribute + "({})", self.predictor.source.build_primary_expression(), history
        )


class IncrementalAdapter:
    """Calls the form of `predictor` that is passed one symbol at a time.

    Raises:
        NotApplicable: If the option `incremental` is not given, and the subject has no state.
    """

    def __init__(self, predictor: PredictorAdapter) -> None:
        """Load the option `incremental` of `predictor`, or else use its stateful subject."""
        self.predictor = predictor
        user_object = predictor.options.incremental
        if user_object is not None:
            source = Subject(
                user_object,
                lambda candidate: (
                    is_stateful_predictor(candidate) or accepts_arguments(candidate, 2)
                ),
                _INCREMENTAL_INTERFACE,
                default_name="incremental",
            )
        elif is_stateful_predictor(predictor.source.inspected_instance):
            source = predictor.source
        else:
            raise NotApplicable("no `incremental` given")
        self._form = StatefulForm(source, predictor.alphabet, predictor.meter)
        self._parser = NumberParser(predictor.options.returns)

    def iterate_predictions(self, x: String) -> Iterator[Prediction]:
        """Yield one new object's prediction of each symbol of `x`, and record the last call.

        Failures of a call are converted by `guard_call`.
        """
        predictor = self.predictor
        recorded_count = len(predictor.recorded_calls)
        stateful_predictor = None
        predictor.meter.report_input(repr(predictor.alphabet.decode_string(x)))
        for position in range(len(x)):
            del predictor.recorded_calls[recorded_count:]
            call = predictor.record_call(self._build_prediction_expression, x[:position])
            with predictor.guard_call(x[:position], call):
                if stateful_predictor is None:
                    stateful_predictor = self._form.create_predictor()
                else:
                    self._form.advance_predictor(
                        stateful_predictor, (x[position - 1],), calls_predict=False
                    )
                return_value = self._form.call_predict(stateful_predictor)
                prediction = self._parser.parse_prediction(return_value, predictor.alphabet)
            yield prediction

    def _build_prediction_expression(self, x: String) -> object:
        """Return an expression for the incremental prediction after `x`."""
        return self._form.build_prediction_expression(self._form.build_predictor_expression(x))
