"""The depth, seed and reference machine with which claims are checked."""

from dataclasses import dataclass, field

from speedcheck._shared.extras import require_extra
from speedcheck.model.errors import make_unknown_name_error
from speedcheck.model.fast import Fast
from speedcheck.model.machines.bittape import BitTape
from speedcheck.model.machines.machine import Machine
from speedcheck.model.validation import validate_integer

#: The values of `Setting.depth`, from the fastest to the most thorough.
DEPTHS = ("quick", "standard", "deep")


@dataclass(frozen=True)
class Setting:
    """The options of a run, on which a route may depend.

    Attributes:
        depth: "quick", "standard" or "deep".
        seed: The seed for generated cases.
        machine: The reference machine.
        shrink: Whether to also shrink the counterexamples of near misses and errata.
        smt2: Whether to keep each solver query as SMT-LIB.
        recheck: Whether cvc5 also decides each query.
    """

    depth: str = "standard"
    seed: int = 0
    machine: Machine = field(default_factory=BitTape)
    shrink: bool = False
    smt2: bool = False
    recheck: bool = False
    # `dataclasses.replace` shares this cache, so its key includes the machine.
    _search_cache: dict[tuple[int, int], Fast] = field(
        default_factory=dict, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if self.depth not in DEPTHS:
            raise make_unknown_name_error("depth", self.depth, DEPTHS)
        validate_integer("seed", self.seed)
        if self.recheck:
            require_extra("cvc5", "cvc5", "Rechecking queries")

    def size[T](self, quick: T, standard: T, deep: T) -> T:
        """Return the argument that is named after this setting's depth."""
        return (quick, standard, deep)[DEPTHS.index(self.depth)]

    @property
    def on_bittape(self) -> bool:
        """Whether the machine is BitTape. A subclass is not: it may run programs differently."""
        return type(self.machine) is BitTape

    @property
    def machine_name(self) -> str:
        """The class name of the reference machine."""
        return type(self.machine).__name__

    def found(self, phases: int) -> Fast:
        """Return FAST on the reference machine after `phases` phases, cached across claims."""
        machine_key = 0 if self.on_bittape else id(self.machine)
        key = machine_key, phases
        if key not in self._search_cache:
            self._search_cache[key] = Fast(self.machine, phases)
        return self._search_cache[key]
