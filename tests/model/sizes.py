"""Sizes of test inputs."""

#: An integer above those that CPython preallocates, so that equal counts are distinct objects.
LARGE_COUNT = 1100
