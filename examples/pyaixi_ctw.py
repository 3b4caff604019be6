"""pyaixi's context tree. Try `speedcheck check pyaixi_ctw.py:mass --as measure`."""

from pyaixi.prediction.ctw_context_tree import CTWContextTree

DEPTH = 3


def mass(x):
    """Return the probability that a new tree gives to the string `x`."""
    return CTWContextTree(DEPTH).predict([int(bit) for bit in x])


def tree():
    """Return a new tree. It has predict(bit) and update(bit), as `--as predictor` needs."""
    return CTWContextTree(DEPTH)
