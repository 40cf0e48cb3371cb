"""The systems of an introductory course. Each is only a network and a loss.

>>> import tinygrad_edu as tg
>>> x, y = tg.datasets.gate("and")
>>> model = LogisticRegression(2)
>>> history = tg.fit(model, tg.optim.SGD(model.parameters(), lr=1.0), x, y)
>>> model.predict(x)
array([0, 0, 0, 1])
"""

from .base import Classifier, Model, ProbabilisticClassifier, Regressor
from .basis import Polynomial
from .hand_set import LogicGate, Staircase
from .linear import (
    LeastSquaresClassifier,
    LinearClassifier,
    LinearRegression,
    LinearSVM,
    LogisticRegression,
    Perceptron,
    SigmoidClassifier,
)
from .multilayer import Autoencoder, MLPClassifier, MLPRegressor
from .perceptron import PerceptronRun, perceptron_algorithm

__all__ = [
    "Autoencoder",
    "Classifier",
    "LeastSquaresClassifier",
    "LinearClassifier",
    "LinearRegression",
    "LinearSVM",
    "LogicGate",
    "LogisticRegression",
    "MLPClassifier",
    "MLPRegressor",
    "Model",
    "Perceptron",
    "PerceptronRun",
    "Polynomial",
    "ProbabilisticClassifier",
    "Regressor",
    "SigmoidClassifier",
    "Staircase",
    "perceptron_algorithm",
]
