"""Confidence intervals for a prior, by importance sampling of programs.

docs/internals/monte-carlo.md has the correctness argument, in the terms used here.
"""
