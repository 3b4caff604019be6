"""Planning in POMDPs: exact finite-horizon values, certified bounds, and policies."""

from speedcheck.engine.planning.budget import Exhausted
from speedcheck.engine.planning.defaults import DEFAULT_EPS, DEFAULT_MEGABYTES
from speedcheck.engine.planning.policies import AlphaVectorPolicy, BeliefPolicy
from speedcheck.engine.planning.solution import Solution, solve_pomdp
from speedcheck.engine.planning.solver import Plan, Solver, plan

__all__ = [
    "DEFAULT_EPS",
    "DEFAULT_MEGABYTES",
    "AlphaVectorPolicy",
    "BeliefPolicy",
    "Exhausted",
    "Plan",
    "Solution",
    "Solver",
    "plan",
    "solve_pomdp",
]
