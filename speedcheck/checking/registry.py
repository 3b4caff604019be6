"""The claims that each module defines, whether or not a variable refers to them."""

import sys
from dataclasses import dataclass, field
from types import CodeType, FrameType, ModuleType
from typing import Any

lazy from speedcheck.checking.definitions import Claim

_REGISTRY_NAME = "__speedcheck_registry__"


@dataclass
class ModuleRegistry:
    """The definitions made while the top level of one module was running.

    Attributes:
        claims: Each claim, with the top-level code that defined it.
        unapplied_decorators: The location of each claim decorator that has no function yet.
    """

    claims: list[tuple[Claim, CodeType]] = field(default_factory=list)
    unapplied_decorators: list[str] = field(default_factory=list)

    def add_claim(self, claim: Claim, code: CodeType) -> None:
        """Add `claim`, which the top-level `code` defined.

        It replaces a claim with the same id from an earlier notebook cell or reload.
        """
        self.claims = [
            (earlier_claim, earlier_code)
            for earlier_claim, earlier_code in self.claims
            if earlier_code is code or earlier_claim.id != claim.id
        ]
        self.claims.append((claim, code))


def find_module_frame(frame: FrameType) -> FrameType:
    """Return the innermost top-level frame at or above `frame`, or `frame` if there is none."""
    current_frame: FrameType | None = frame
    while current_frame is not None:
        if current_frame.f_code.co_name == "<module>":
            return current_frame
        current_frame = current_frame.f_back
    return frame


def get_registry(namespace: dict[str, Any]) -> ModuleRegistry:
    """Return the registry of the module whose globals are `namespace`, creating it if needed."""
    registry: ModuleRegistry = namespace.setdefault(_REGISTRY_NAME, ModuleRegistry())
    return registry


def list_module_claims(module: ModuleType) -> list[Claim]:
    """Return the claims that `module` defines, in order. Imported claims are excluded."""
    claims = [claim for claim, _ in get_registry(vars(module)).claims]
    for value in vars(module).values():
        is_own_claim = isinstance(value, Claim) and value.module == module.__name__
        if is_own_claim and not any(value is claim for claim in claims):
            claims.append(value)
    return claims


def list_defining_modules() -> list[ModuleType]:
    """Return the loaded modules that have a registry."""
    modules = sys.modules.copy().values()
    return [
        module
        for module in modules
        if type(module) is ModuleType and _REGISTRY_NAME in vars(module)
    ]
