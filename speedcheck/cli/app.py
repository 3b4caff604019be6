"""The entry point: it runs one command, prints its result and returns the exit status."""

import atexit
import functools
import gc
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from typing import Annotated, Any
lazy import traceback
lazy from importlib import metadata

import typer

from speedcheck._shared.process_exit import intercept_process_exit
from speedcheck.cli.commands import COMMANDS, load_command
from speedcheck.cli.conversion import FastCommand, FastGroup
from speedcheck.cli.printing import print_error, print_result
from speedcheck.cli.result import CommandResult, ExitStatus
from speedcheck.cli.signals import interrupt_on_termination
from speedcheck.cli.streams import open_missing_streams, redirect_stdout_descriptor
lazy from speedcheck._shared.user_modules import format_user_error
lazy from speedcheck.model.errors import InputError

# Each of these prints its text and exits.
_GLOBAL_OPTION_NAMES = ("-h", "--help", "--version")
_JSON_PARAMETER = inspect.Parameter(
    "as_json",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")],
)
_INTERRUPTED_RESULT = CommandResult({"interrupted": True}, "Interrupted.", ExitStatus.INTERRUPTED)

# Collecting every object at exit takes a tenth of a short command's time.
atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv[1:]`, and return its exit status.

    With no arguments, print the help. An exception is printed and converted to an exit status.
    """
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    as_json = "--json" in arguments
    open_missing_streams()
    try:
        with interrupt_on_termination(), intercept_process_exit():
            app = build_app(arguments[0])
            return int(app(arguments, "speedcheck", standalone_mode=False) or ExitStatus.DONE)
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    except BaseException as error:  # A user's sys.exit(0) must not look like success.
        if isinstance(error.__context__, BrokenPipeError) and isinstance(error, SystemExit):
            return ExitStatus.DONE  # Typer exits when the reader of `--help` closes the pipe.
        return _report_error(error, as_json)


def build_app(first_argument: str) -> typer.Typer:
    """Return the parser of the command named `first_argument`, or of all if it names none.

    If `first_argument` is a global option, the commands have only their summaries, for the help.
    """
    app = typer.Typer(
        cls=FastGroup,
        help="The speed priors and universal agents: computed, and checked against their papers.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_declare_global_options)
    command_names = [first_argument] if first_argument in COMMANDS else list(COMMANDS)
    for name in command_names:
        command = load_command(name)
        if first_argument in _GLOBAL_OPTION_NAMES:
            # No command will run, so its parameters, which are slow to build, are omitted.
            summary, _, _ = str(command.__doc__).partition("\n")
            app.command(name, short_help=summary)(lambda: None)
        else:
            app.command(name, cls=FastCommand)(_wrap_command(command))
    return app


def _print_version(is_requested: bool) -> None:
    """Print the version and exit, if `is_requested`."""
    if is_requested:
        print("speedcheck", metadata.version("speedcheck"))
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declare `--version` to Typer, which reads this signature. There is nothing to execute."""


def _wrap_command(command: Callable[..., CommandResult]) -> Callable[..., int]:
    """Return `command` with a `--json` option, printing its result and returning its status."""

    @functools.wraps(command)
    def run_command(as_json: bool, **options: Any) -> int:
        """Call `command(**options)`, print its result, and return its exit status.

        The command's own output goes to stderr. Ctrl-C prints `_INTERRUPTED_RESULT` instead, and an
        `EOFError` or `BrokenPipeError` is passed to `_report_error`.
        """
        try:
            # Output from a user's code goes to stderr, so stdout holds only the result.
            with (
                redirect_stdout(sys.stderr),
                redirect_stdout_descriptor() if as_json else nullcontext(),
            ):
                result = command(**options)
        except KeyboardInterrupt:
            result = _INTERRUPTED_RESULT
        except (EOFError, BrokenPipeError) as error:
            # Typer would turn these into an abort or exit status 1, and lose the cause.
            return _report_error(error, as_json)
        print_result(result, as_json)
        return result.status

    signature = inspect.signature(command, eval_str=True)
    parameters = [*signature.parameters.values(), _JSON_PARAMETER]
    run_command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _format_usage_error(error: typer.TyperException) -> str:
    """Return the message of `error`, with a hint if it is caused by unquoted bits."""
    message = error.format_message()
    if re.fullmatch(r"Got unexpected extra argument\S* \([01][01, \]]*\)", message):
        return f'{message}. Bits are one argument: write 0101, or "0 1 0 1" in quotes'
    return message


def _report_error(error: BaseException, as_json: bool) -> ExitStatus:
    """Print `error`, also as JSON if `as_json`, and return the exit status.

    The status is BAD_INPUT for a usage error, an `InputError`, an `OSError`, or an error whose
    traceback includes a user's module. Otherwise it is INTERNAL_ERROR, and the traceback is printed
    too.
    """
    if isinstance(error, typer.TyperException):
        input_error_message: str | None = _format_usage_error(error)
    elif isinstance(error, InputError):
        input_error_message = str(error)
    elif isinstance(error, OSError):
        input_error_message = format_user_error(error) or str(error)
    else:
        input_error_message = format_user_error(error)
    if input_error_message is not None:
        print_error(input_error_message, as_json)
        return ExitStatus.BAD_INPUT
    print_error(
        f"internal error in speedcheck: {type(error).__name__}: {error}",
        as_json,
        details="".join(traceback.format_exception(error)),
    )
    return ExitStatus.INTERNAL_ERROR
