"""Agents that learn a model of their environment while they act in it."""

from speedcheck.engine.simulation.agent import LearningAgent
from speedcheck.engine.simulation.api import simulate
from speedcheck.engine.simulation.results import AgentRun, Simulation
from speedcheck.engine.simulation.settings import PlannerSettings

__all__ = ["AgentRun", "LearningAgent", "PlannerSettings", "Simulation", "simulate"]
