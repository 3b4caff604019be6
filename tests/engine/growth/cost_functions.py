"""Cost functions whose class is known, each with ranges of sizes."""

from fractions import Fraction
from math import comb, factorial, isqrt, log2
from random import Random

SMALL_SIZES = range(1, 13)
MEDIUM_SIZES = range(2, 32, 2)
POWERS_OF_2 = [2**i for i in range(1, 13)]
LARGE_SIZES = range(100, 1100, 100)


def compute_fibonacci(n):
    """Return the `n`-th Fibonacci number, where those at 0 and 1 are both 1."""
    previous, current = 1, 1
    for _ in range(n):
        previous, current = current, previous + current
    return previous


def count_merge_sort_comparisons(n):
    """Return the worst-case number of comparisons of merge sort on `n` items."""
    level_count = (n - 1).bit_length()
    return n * level_count - 2**level_count + 1


#: Each entry is a class, a function and its ranges of sizes.
COST_FUNCTIONS = {
    "7": ("constant", lambda n: 7, SMALL_SIZES, POWERS_OF_2),
    "1000": ("constant", lambda n: 1000, MEDIUM_SIZES, LARGE_SIZES),
    "50 + 20/n": ("constant", lambda n: 50 + 20 / n, SMALL_SIZES, POWERS_OF_2),
    "100 + n mod 3": ("constant", lambda n: 100 + n % 3, SMALL_SIZES, POWERS_OF_2),
    "log n": ("logarithmic", log2, MEDIUM_SIZES, POWERS_OF_2),
    "3 log n + 5": ("logarithmic", lambda n: 3 * log2(n) + 5, MEDIUM_SIZES, POWERS_OF_2),
    "bit length": ("logarithmic", int.bit_length, [3**i for i in range(1, 13)], POWERS_OF_2),
    "20 log(n + 1)": ("logarithmic", lambda n: 20 * log2(n + 1), SMALL_SIZES, POWERS_OF_2),
    "log² n": ("logarithmic", lambda n: log2(n) ** 2 + 1, MEDIUM_SIZES, POWERS_OF_2),
    "log³ n + 10": ("logarithmic", lambda n: log2(n) ** 3 + 10, POWERS_OF_2),
    "√n": ("polynomial", lambda n: 10 * n**0.5, MEDIUM_SIZES, POWERS_OF_2),
    "⌊√n⌋ + 3": ("polynomial", lambda n: isqrt(n) + 3, LARGE_SIZES, POWERS_OF_2),
    "n": ("polynomial", lambda n: n, SMALL_SIZES, LARGE_SIZES),
    "3n + 20": ("polynomial", lambda n: 3 * n + 20, MEDIUM_SIZES, POWERS_OF_2),
    "n + 10 log n": ("polynomial", lambda n: n + 10 * log2(n), LARGE_SIZES, POWERS_OF_2),
    "n log n + n": ("polynomial", lambda n: n * log2(n) + n, SMALL_SIZES, POWERS_OF_2),
    "merge sort": ("polynomial", count_merge_sort_comparisons, LARGE_SIZES, POWERS_OF_2),
    "n^1.5 + 4n": ("polynomial", lambda n: n**1.5 + 4 * n, MEDIUM_SIZES, POWERS_OF_2),
    "n(n - 1)/2": ("polynomial", lambda n: n * (n - 1) // 2, SMALL_SIZES, POWERS_OF_2),
    "n² + 10n + 50": ("polynomial", lambda n: n * n + 10 * n + 50, MEDIUM_SIZES, POWERS_OF_2),
    "n² log n": ("polynomial", lambda n: n * n * log2(n + 1), MEDIUM_SIZES, LARGE_SIZES),
    "n^2.81": ("polynomial", lambda n: 7 * n**2.81 - 6 * n * n, SMALL_SIZES, POWERS_OF_2),
    "10n³": ("polynomial", lambda n: 10 * n**3, SMALL_SIZES, LARGE_SIZES),
    "n³ + 5n² + 20": ("polynomial", lambda n: n**3 + 5 * n * n + 20, SMALL_SIZES, POWERS_OF_2),
    "C(n + 4, 4)": ("polynomial", lambda n: comb(n + 4, 4), MEDIUM_SIZES, POWERS_OF_2),
    "(n + 5)⁴": ("polynomial", lambda n: (n + 5) ** 4, MEDIUM_SIZES),
    "n⁵ + 100n²": ("polynomial", lambda n: n**5 + 100 * n * n, MEDIUM_SIZES, LARGE_SIZES),
    "n^10": ("polynomial", lambda n: n**10 + n, SMALL_SIZES, MEDIUM_SIZES),
    "1.1^n": ("exponential", lambda n: 10 * 1.1**n, range(5, 65, 5), LARGE_SIZES),
    "⌊1.5^n⌋": ("exponential", lambda n: int(1.5**n), SMALL_SIZES, MEDIUM_SIZES),
    "Fibonacci": ("exponential", compute_fibonacci, SMALL_SIZES, LARGE_SIZES),
    "2^n - 1": ("exponential", lambda n: 2**n - 1, SMALL_SIZES, POWERS_OF_2),
    "2^n + 1000": ("exponential", lambda n: 2**n + 1000, range(5, 17), MEDIUM_SIZES),
    "2^n + n³": ("exponential", lambda n: 2**n + n**3, range(1, 21), MEDIUM_SIZES),
    "n²·2^n": ("exponential", lambda n: n * n * 2**n, SMALL_SIZES, MEDIUM_SIZES),
    "3^n + 5·2^n": ("exponential", lambda n: 3**n + 5 * 2**n, SMALL_SIZES, MEDIUM_SIZES),
    "Catalan": ("exponential", lambda n: comb(2 * n, n) // (n + 1), SMALL_SIZES, LARGE_SIZES),
    "2^⌊n/2⌋": ("exponential", lambda n: 2 ** (n // 2), range(1, 25), MEDIUM_SIZES),
    "2^2^n": ("doubly-exponential", lambda n: 2**2**n, SMALL_SIZES, range(4, 18)),
    "2^2^n + 4^n": ("doubly-exponential", lambda n: 2**2**n + 4**n, SMALL_SIZES, range(1, 11)),
    "n·3^2^n": ("doubly-exponential", lambda n: n * 3**2**n + 100, SMALL_SIZES, range(4, 16)),
    "2^Fibonacci": (
        "doubly-exponential",
        lambda n: 2 ** compute_fibonacci(n),
        SMALL_SIZES,
        range(5, 20),
    ),
}

#: Functions that lie between two classes.
UNCLASSIFIABLE_FUNCTIONS = {
    "n!": factorial,
    "n^n": lambda n: n**n,
    "2^(n²)": lambda n: 2 ** (n * n),
    "2^√n": lambda n: 2 ** (3 * n**0.5),
    "n^log n": lambda n: n ** log2(n),
}


def add_noise(costs, noise, seed):
    """Return `costs` times log-normal factors, whose logarithms have the deviation `noise`."""
    rng = Random(seed)
    return [Fraction(cost) * Fraction(rng.lognormvariate(0, noise)) for cost in costs]
