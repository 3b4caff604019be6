"""Costs for `speedcheck growth`."""

from functools import cache


def count_naive_calls(n):
    """Return the number of calls that naive recursion makes for the n-th Fibonacci number."""
    return 1 if n < 2 else 1 + count_naive_calls(n - 1) + count_naive_calls(n - 2)


def count_memoised_calls(n):
    """Return the number of calls that cached recursion makes for the `n`-th Fibonacci number."""

    @cache
    def compute_fibonacci(k):
        return k if k < 2 else compute_fibonacci(k - 1) + compute_fibonacci(k - 2)

    compute_fibonacci(n)
    statistics = compute_fibonacci.cache_info()
    return statistics.hits + statistics.misses
