"""z3 terms that behave like exact numbers, so that the model's own functions run on them.

An operation that z3 would silently get wrong raises `InputError`: a branch on a symbol, a float
operand, or a lookup in a set.
"""

import traceback
from collections.abc import Callable
from numbers import Rational
from pathlib import Path
from typing import Any, NoReturn, override

import z3

from speedcheck.checking.smt.powers import Powers
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q, Term, rational

#: A C function of z3 that builds a term from a context and two operands.
type Constructor = Callable[[Any, Any, Any], Any]


class _UnhashableSymbolError(InputError, TypeError):
    """A `TypeError`, as for any unhashable value, so that code can fall back on comparisons."""


class Theory:
    """The z3 context in which one statement builds its terms, with its powers and divisors.

    Args:
        context: The z3 context. The default is a new one.
    """

    def __init__(self, context: Any = None) -> None:
        self.context = context or z3.Context()
        self.powers = Powers(self.context)
        # Each symbolic divisor by term id, with the source location of the division.
        self.divisors: dict[int, tuple[Any, str]] = {}
        self._constants: dict[tuple[type, Any], Any] = {}
        # Each call into z3 takes microseconds, so results are cached by the address of a term.
        # z3 shares equal terms, and `_sort_kinds` keeps each term, and so its address, alive.
        self._sort_kinds: dict[int, tuple[int, Any]] = {}
        self._operation_results: dict[tuple[Constructor, int, int], Any] = {}

    def make_term(self, value: Any) -> Any:
        """Return the z3 term for `value`, which is a symbol, a bool or an exact number.

        Raises:
            InputError: If `value` is inexact, or is a symbol of another theory.
        """
        if isinstance(value, Symbol):
            # Theories reuse the names of powers and functions, and z3 identifies equal names.
            if value.theory is not self:
                raise InputError(
                    "a symbol from an earlier call of the statement was reused: "
                    "do not cache or store symbols"
                )
            return value.term
        if not isinstance(value, (int, Q, Rational)):
            raise InputError(f"{value!r} is not an exact number: write Q(1, 3), not 1/3")
        key = type(value), value
        if key not in self._constants:
            self._constants[key] = self._make_constant(value)
        return self._constants[key]

    def make_numeric_term(self, value: Any) -> Any:
        """Return the z3 term for `value`, with a condition converted to 1 or 0."""
        term = self.make_term(value)
        return z3.If(term, 1, 0) if isinstance(term, z3.BoolRef) else term

    def has_integer_sort(self, term: Any) -> bool:
        """Return whether `term` has the sort Int."""
        address = term.ast.value
        if address not in self._sort_kinds:
            context = self.context.ref()
            sort_kind = z3.Z3_get_sort_kind(context, z3.Z3_get_sort(context, term.ast))
            self._sort_kinds[address] = sort_kind, term
        return bool(self._sort_kinds[address][0] == z3.Z3_INT_SORT)

    def convert_to_real(self, term: Any) -> Any:
        """Return the numeric `term` with the sort Real."""
        if not self.has_integer_sort(term):
            return term
        return z3.ArithRef(z3.Z3_mk_int2real(self.context.ref(), term.ast), self.context)

    def apply_numeric_operation(
        self, constructor: Constructor, result_type: type, left: Any, right: Any
    ) -> Any:
        """Return the `result_type` term that `constructor` builds from two numeric terms.

        If one of `left` and `right` is an integer and the other is real, both are taken as reals.
        """
        key = constructor, left.ast.value, right.ast.value
        if key not in self._operation_results:
            if self.has_integer_sort(left) != self.has_integer_sort(right):
                left = self.convert_to_real(left)
                right = self.convert_to_real(right)
            ast = constructor(self.context.ref(), left.ast, right.ast)
            self._operation_results[key] = result_type(ast, self.context)
        return self._operation_results[key]

    def _make_constant(self, value: Any) -> Any:
        """Return the z3 constant for `value`, which is a bool or an exact number."""
        if isinstance(value, bool):
            return z3.BoolVal(value, self.context)
        if isinstance(value, int):
            return z3.IntVal(value, self.context)
        return z3.RealVal(str(rational(value)), self.context)


def _get_caller_location() -> str:
    """Return the file and line of the innermost caller outside this module."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    caller = next(frame for frame in frames if frame.f_code.co_filename != __file__)
    return f"{Path(caller.f_code.co_filename).name}, line {caller.f_lineno}"


def _make_binary_constructor(constructor: Callable[..., Any]) -> Constructor:
    """Return z3's C function `constructor`, which takes an array, as one of two operands."""
    return lambda context, left, right: constructor(context, 2, (z3.Ast * 2)(left, right))


# The methods call z3's C functions, because its Python operators take several times as long.
def _make_numeric_method(
    constructor: Constructor, result_type: type, *, is_reflected: bool = False
) -> Any:
    """Return the `Symbol` method that builds a `result_type` term with z3's `constructor`.

    With `is_reflected`, the symbol is the right operand.
    """

    def apply_operation(self: Symbol, operand: Any) -> Symbol:
        """Return the symbol for the operation on this symbol and `operand`."""
        theory = self.theory
        left = theory.make_numeric_term(self)
        right = theory.make_numeric_term(operand)
        if is_reflected:
            left, right = right, left
        return Symbol(theory.apply_numeric_operation(constructor, result_type, left, right), theory)

    return apply_operation


def _make_logical_method(constructor: Constructor, *, identity: bool) -> Any:
    """Return the `Symbol` method that joins two conditions with z3's `constructor`.

    `identity` is the operand that leaves the other one unchanged.
    """

    def apply_connective(self: Symbol, operand: Any) -> Symbol:
        """Return the symbol for the connective of this condition and `operand`."""
        context = self.theory.context
        operand_term = self.theory.make_term(operand)
        if not (isinstance(self.term, z3.BoolRef) and isinstance(operand_term, z3.BoolRef)):
            raise InputError("& and | join comparisons, each in parentheses: (p > 0) & (q > 0)")
        if operand is identity:
            return self
        ast = constructor(context.ref(), self.term.ast, operand_term.ast)
        return Symbol(z3.BoolRef(ast, context), self.theory)

    return apply_connective


def _make_unsupported_method(message: str) -> Any:
    """Return a `Symbol` method that raises `InputError(message)`."""

    def raise_error(self: Symbol, *arguments: Any) -> NoReturn:
        raise InputError(message)

    return raise_error


class Symbol(Term):
    """A real, an integer or a condition whose value the solver chooses."""

    def __init__(self, term: Any, theory: Theory, *, is_hashable: bool = False) -> None:
        self.term = term
        self.theory = theory
        self.is_hashable = is_hashable

    __add__ = __radd__ = _make_numeric_method(_make_binary_constructor(z3.Z3_mk_add), z3.ArithRef)
    __mul__ = __rmul__ = _make_numeric_method(_make_binary_constructor(z3.Z3_mk_mul), z3.ArithRef)
    __sub__ = _make_numeric_method(_make_binary_constructor(z3.Z3_mk_sub), z3.ArithRef)
    __rsub__ = _make_numeric_method(
        _make_binary_constructor(z3.Z3_mk_sub), z3.ArithRef, is_reflected=True
    )
    __le__ = _make_numeric_method(z3.Z3_mk_le, z3.BoolRef)
    __lt__ = _make_numeric_method(z3.Z3_mk_lt, z3.BoolRef)
    __ge__ = _make_numeric_method(z3.Z3_mk_ge, z3.BoolRef)
    __gt__ = _make_numeric_method(z3.Z3_mk_gt, z3.BoolRef)
    __eq__ = _make_numeric_method(z3.Z3_mk_eq, z3.BoolRef)
    __ne__ = _make_numeric_method(_make_binary_constructor(z3.Z3_mk_distinct), z3.BoolRef)
    __and__ = __rand__ = _make_logical_method(_make_binary_constructor(z3.Z3_mk_and), identity=True)
    __or__ = __ror__ = _make_logical_method(_make_binary_constructor(z3.Z3_mk_or), identity=False)
    __xor__ = __rxor__ = _make_logical_method(z3.Z3_mk_xor, identity=False)

    __bool__ = _make_unsupported_method(
        "Python cannot branch on a symbol: for if, max, min, and, or, not and a < b < c, "
        "use select, maximum, minimum, all_of, any_of and negation"
    )
    __invert__ = _make_unsupported_method("~ does not negate a plain True or False: use negation")
    __float__ = _make_unsupported_method("a symbol has no float value, so `math` cannot take one")
    __index__ = _make_unsupported_method(
        "a symbol cannot be a size or an index: make it a constant in the route"
    )
    __rpow__ = _make_unsupported_method("a symbol cannot be an exponent: for 2**n, use two_to(n)")

    def __hash__(self) -> int:
        if not self.is_hashable:
            raise _UnhashableSymbolError(
                "a symbol cannot be looked up in a set or a dict, unless it is a Real(key=True)"
            )
        return id(self)

    def __repr__(self) -> str:
        return f"<symbol {self.term}>"

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return (self >= 0).select(self, -self)

    def __pow__(self, exponent: int) -> Any:
        if not isinstance(exponent, int) or exponent < 0:
            raise InputError(f"a symbol's exponent must be a nonnegative int, got {exponent!r}")
        return self * self ** (exponent - 1) if exponent else Q(1)

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, Symbol):
            return other.__rtruediv__(self)
        self.theory.make_term(other)  # Rejects a float.
        return self * (1 / rational(other))

    def __rtruediv__(self, other: Any) -> Symbol:
        divisor = self.theory.make_numeric_term(self)
        self.theory.divisors.setdefault(divisor.get_id(), (divisor, _get_caller_location()))
        dividend = self.theory.make_numeric_term(other)
        return Symbol(
            self.theory.convert_to_real(dividend) / self.theory.convert_to_real(divisor),
            self.theory,
        )

    def __floor__(self) -> Symbol:
        return Symbol(z3.ToInt(self.theory.convert_to_real(self.term)), self.theory)

    def __ceil__(self) -> Any:
        return -(-self).__floor__()

    def __floordiv__(self, other: Any) -> Any:
        return (self / other).__floor__()

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    @override
    def select(self, then: Any, otherwise: Any) -> Symbol:
        if not z3.is_bool(self.term):
            raise InputError("the first argument of select must be a comparison")
        branches = self.theory.make_term(then), self.theory.make_term(otherwise)
        return Symbol(z3.If(self.term, *branches), self.theory)

    @override
    def two_to(self) -> Any:
        return Symbol(self.theory.powers.make_power(self._get_integer_term()), self.theory)

    @override
    def ceil_log2(self) -> Any:
        return Symbol(self.theory.powers.make_ceil_log2(self._get_integer_term()), self.theory)

    def _get_integer_term(self) -> Any:
        """Return the term, or raise `InputError` if its sort is not Int."""
        if not z3.is_int(self.term):
            raise InputError("two_to and ceil_log2 need an Int symbol")
        return self.term
