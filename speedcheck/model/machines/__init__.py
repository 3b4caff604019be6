"""Monotone machines: the `Machine` protocol, and the machines that implement it."""
