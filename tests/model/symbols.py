"""A stand-in for the checker's symbols, whose value a test can read."""

import operator

from speedcheck.model.exact import Term, ceil_log2, two_to


def get_value(operand):
    """Return the value of `operand` if it is a `Symbol`, and otherwise `operand` itself."""
    return operand.value if isinstance(operand, Symbol) else operand


def make_method(operation, *, is_reflected=False):
    """Return a method of `Symbol` that applies the binary `operation` to the operands' values, in
    reverse order if `is_reflected`, and wraps the result in a `Symbol`.
    """

    def apply_operation(left, right):
        if is_reflected:
            return Symbol(operation(get_value(right), left.value))
        return Symbol(operation(left.value, get_value(right)))

    return apply_operation


class Symbol(Term):
    """A `Term` that wraps a known `value`. As with a real symbol, branching on it is an error."""

    def __init__(self, value):
        self.value = get_value(value)

    def __bool__(self):
        raise AssertionError("the model branched on a symbol")

    def select(self, then, otherwise):
        """Return a symbol for `then` if this condition is true, and otherwise for `otherwise`."""
        return Symbol(then if self.value else otherwise)

    def two_to(self):
        """Return a symbol for 2 to the power of this integer."""
        return Symbol(two_to(self.value))

    def ceil_log2(self):
        """Return a symbol for the ceiling of the base-2 logarithm of this integer."""
        return Symbol(ceil_log2(self.value))

    __eq__ = make_method(operator.eq)
    __ne__ = make_method(operator.ne)
    __lt__ = make_method(operator.lt)
    __le__ = make_method(operator.le)
    __gt__ = make_method(operator.gt)
    __ge__ = make_method(operator.ge)
    __add__ = __radd__ = make_method(operator.add)
    __mul__ = __rmul__ = make_method(operator.mul)
    __sub__ = make_method(operator.sub)
    __rsub__ = make_method(operator.sub, is_reflected=True)
    __truediv__ = make_method(operator.truediv)
    __rtruediv__ = make_method(operator.truediv, is_reflected=True)
    __and__ = __rand__ = make_method(operator.and_)
    __or__ = __ror__ = make_method(operator.or_)
