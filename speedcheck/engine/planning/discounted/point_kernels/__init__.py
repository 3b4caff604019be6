"""Compiled heuristic search value iteration (Smith and Simmons), on sparse beliefs.

A trial descends from the initial belief along the action with the greatest upper bound and the
observation with the greatest weighted gap, and backs both bounds up as it returns. The upper bound
is the sawtooth interpolation of the visited beliefs, and the lower bound is a set of alpha vectors.
Each edge caches its bounds, and compares them only with the points and vectors that are newer.
"""
