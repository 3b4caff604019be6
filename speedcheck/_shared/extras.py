"""Optional dependencies."""

from importlib.util import find_spec

from speedcheck.model.errors import InputError


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Raise `InputError`, naming `purpose` and the `extra` to install, if `module` is missing."""
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the {extra} extra. In a clone of speedcheck, run: "
            f"pip install '.[{extra}]'"
        )
