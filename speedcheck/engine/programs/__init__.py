"""Searches over BitTape's programs: an online mixture, and the heaviest programs of a string."""

from speedcheck.engine.programs.levin_search import ProgramList, WeightedProgram, find_programs
from speedcheck.engine.programs.mixture import ProgramMixture

__all__ = ["ProgramList", "ProgramMixture", "WeightedProgram", "find_programs"]
