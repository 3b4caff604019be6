"""2^n and ⌈log t⌉ for symbolic integers, for which z3 has no theory.

Each 2^n is a fresh real variable, constrained by axioms that the true power satisfies. A
consequence of the axioms therefore holds for every n. A model of the axioms may give a power a
false value, so a counterexample must also satisfy the value constraints.
"""

import math
from collections.abc import Callable
from itertools import permutations
from typing import Any

import z3

#: The exponents that a counterexample may use.
CONCRETE_EXPONENTS = range(-8, 13)


class Powers:
    """The powers and logarithms that one statement has computed, keyed by z3's term ids."""

    def __init__(self, context: Any) -> None:
        self.context = context
        # (n, 2^n) for each exponent n that is not a sum, a multiple or a conditional.
        self.atomic_powers: dict[int, tuple[Any, Any]] = {}
        # (n, 2^n) for each exponent n that the statement passed to `two_to`.
        self.requested_powers: dict[int, tuple[Any, Any]] = {}
        # (⌈log t⌉, its defining axiom) for each t.
        self.logarithms: dict[int, tuple[Any, Any]] = {}

    def make_power(self, exponent: Any) -> Any:
        """Return the term for 2^`exponent`, and record it for `build_axioms`."""
        key = exponent.get_id()
        if key not in self.requested_powers:
            self.requested_powers[key] = exponent, self._expand_power(exponent, 1)
        return self.requested_powers[key][1]

    def make_ceil_log2(self, t: Any) -> Any:
        """Return the term for ⌈log `t`⌉, which is constrained only where `t` ≥ 1.

        Its definition and its power of 2 are recorded for `build_axioms`.
        """
        key = t.get_id()
        if key not in self.logarithms:
            logarithm = z3.Int(f"log!{len(self.logarithms)}", self.context)
            power = self.make_power(logarithm)
            small_values = [(logarithm <= i) == (t <= 2**i) for i in range(CONCRETE_EXPONENTS.stop)]
            definition = z3.And(logarithm >= 0, t <= power, power < 2 * t, *small_values)
            self.logarithms[key] = logarithm, z3.Implies(t >= 1, definition)
        return self.logarithms[key][0]

    def build_axioms(self) -> list[Any]:
        """Return the axioms of the recorded powers, and the definition of each logarithm.

        A power is positive, monotone, and doubles with each increment of its exponent.
        """
        zeroth_power = z3.IntVal(0, self.context), z3.RealVal(1, self.context)
        pairs = [zeroth_power, *(self.atomic_powers | self.requested_powers).values()]
        entries = [(n, n + 1, power, 2 * power) for n, power in pairs]
        axioms = [power > 0 for _, power in self.atomic_powers.values()]
        make_condition = self._make_condition
        for (m, successor, power_m, doubled_power), (n, _, power_n, _) in permutations(entries, 2):
            implications = (
                (make_condition(z3.Z3_mk_le, m, n), make_condition(z3.Z3_mk_le, power_m, power_n)),
                (
                    make_condition(z3.Z3_mk_lt, m, n),
                    make_condition(z3.Z3_mk_le, doubled_power, power_n),
                ),
                (
                    make_condition(z3.Z3_mk_eq, successor, n),
                    make_condition(z3.Z3_mk_eq, doubled_power, power_n),
                ),
            )
            axioms += [make_condition(z3.Z3_mk_implies, *pair) for pair in implications]
        return axioms + [axiom for _, axiom in self.logarithms.values()]

    def build_value_constraints(self) -> list[Any]:
        """Return constraints that give each atomic power its true value.

        They also restrict its exponent to `CONCRETE_EXPONENTS`.
        """
        if not self.atomic_powers:
            return []
        numerals = [
            (z3.IntVal(i, self.context), self._make_constant(i)) for i in CONCRETE_EXPONENTS
        ]
        make_condition = self._make_condition
        constraints = []
        for n, power in self.atomic_powers.values():
            cases = [
                self._join_conditions(
                    z3.Z3_mk_and,
                    make_condition(z3.Z3_mk_eq, n, exponent),
                    make_condition(z3.Z3_mk_eq, power, value),
                )
                for exponent, value in numerals
            ]
            constraints.append(self._join_conditions(z3.Z3_mk_or, *cases))
        return constraints

    # These call z3's C functions, because its Python operators take several times as long.
    def _make_condition(self, constructor: Callable[..., Any], left: Any, right: Any) -> Any:
        """Return z3's binary `constructor` applied to `left` and `right`, which have one sort."""
        return z3.BoolRef(constructor(self.context.ref(), left.ast, right.ast), self.context)

    def _join_conditions(self, constructor: Callable[..., Any], *conditions: Any) -> Any:
        """Return z3's variadic `constructor` applied to `conditions`."""
        operands = (z3.Ast * len(conditions))(*(condition.ast for condition in conditions))
        return z3.BoolRef(constructor(self.context.ref(), len(conditions), operands), self.context)

    def _make_constant(self, exponent: int) -> Any:
        """Return the numeral 2^`exponent`."""
        text = f"{2**exponent}" if exponent >= 0 else f"1/{2**-exponent}"
        return z3.RealVal(text, self.context)

    def _expand_power(self, exponent: Any, multiplier: int) -> Any:
        """Return 2^(`multiplier`·`exponent`) in terms of atomic powers, recording new ones."""
        operands = exponent.children()
        if z3.is_int_value(exponent):
            return self._make_constant(multiplier * exponent.as_long())
        if z3.is_add(exponent):
            return math.prod(self._expand_power(operand, multiplier) for operand in operands)
        if z3.is_sub(exponent):
            minuend, subtrahend = operands
            numerator = self._expand_power(minuend, multiplier)
            return numerator * self._expand_power(subtrahend, -multiplier)
        if z3.is_mul(exponent) and any(map(z3.is_int_value, operands)):
            variable, coefficient = sorted(operands, key=z3.is_int_value)
            return self._expand_power(variable, multiplier * coefficient.as_long())
        if z3.is_app_of(exponent, z3.Z3_OP_ITE):
            condition, *branches = operands
            return z3.If(condition, *(self._expand_power(term, multiplier) for term in branches))
        variable = z3.Real(f"power!{len(self.atomic_powers)}", self.context)
        _, power = self.atomic_powers.setdefault(exponent.get_id(), (exponent, variable))
        product = math.prod([power] * abs(multiplier), start=self._make_constant(0))
        return product if multiplier >= 0 else 1 / product
