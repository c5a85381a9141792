"""Learners change a stage's weights from what its search returns."""

from arclab.learners.base import Learner
from arclab.learners.crf import Crf
from arclab.learners.mira import Mira
from arclab.learners.neural import Neural, NeuralPerceptron
from arclab.learners.online import OnlineLearner
from arclab.learners.perceptron import Perceptron

__all__ = ["Crf", "Learner", "Mira", "Neural", "NeuralPerceptron", "OnlineLearner", "Perceptron"]
