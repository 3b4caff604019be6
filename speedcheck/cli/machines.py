"""Loading of the reference machine that `--machine` names."""

lazy from speedcheck._shared.user_modules import load_object, resolve_instance
lazy from speedcheck.model import BitTape, Machine


def load_machine(spec: str | None) -> Machine:
    """Return the machine that `spec`, FILE.py:NAME, names or constructs. None gives BitTape.

    Raises:
        InputError: If the file cannot be loaded, or the object is not a machine.
    """
    if spec is None:
        return BitTape()
    machine: Machine = resolve_instance(
        load_object(spec),
        lambda value: isinstance(value, Machine),
        name=spec,
        expected="a machine: it needs the methods start() and step(state)",
    ).instance
    return machine
