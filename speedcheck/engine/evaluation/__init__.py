"""Run online models along a sequence of bits, and measure their errors and log loss."""

from speedcheck.engine.evaluation.generators import GENERATOR_USAGE, generate_sequence
from speedcheck.engine.evaluation.results import Evaluation, ModelEvaluation
from speedcheck.engine.evaluation.runner import evaluate

__all__ = ["GENERATOR_USAGE", "Evaluation", "ModelEvaluation", "evaluate", "generate_sequence"]
