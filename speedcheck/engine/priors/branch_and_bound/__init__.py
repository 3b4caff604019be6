"""Certified bounds on a prior, by branch and bound over the tree of programs.

docs/internals/branch-and-bound.md has the correctness argument, in the terms used here.
"""
