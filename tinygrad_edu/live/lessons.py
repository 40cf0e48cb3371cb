"""The course, as set-ups to choose from."""

from typing import Any, NamedTuple


class Lesson(NamedTuple):
    title: str
    text: str
    knobs: dict[str, Any]


_PERCEPTRON = {"hidden": (), "loss": "perceptron", "optimizer": "SGD", "rate": 0.1, "batch": 1}
_LINE = {"data": "blobs", "hidden": (), "optimizer": "SGD", "rate": 0.1}

LESSONS = {
    "perceptron": Lesson(
        "The perceptron",
        "One neuron draws a line. Each mistake turns it towards the sample, until none is left. "
        "Press Step to see one sample at a time.",
        _PERCEPTRON | {"data": "blobs", "noise": 0.5, "rate": 0.003, "seed": 2},
    ),
    "xor": Lesson(
        "A perceptron fails on XOR",
        "No line separates these classes, so the perceptron never settles. "
        "Tick the feature x₁x₂, or add a hidden layer.",
        _PERCEPTRON | {"data": "xor"},
    ),
    "xor-feature": Lesson(
        "The feature x₁x₂ rescues it",
        "x₁x₂ is positive for one class and negative for the other. "
        "With that input, the same neuron is enough.",
        _PERCEPTRON | {"data": "xor", "terms": ("x1 x2",)},
    ),
    "xor-hidden": Lesson(
        "A hidden layer rescues it",
        "Each hidden neuron draws a line of its own, and the output combines them. "
        "Backpropagation finds the features that had to be made by hand.",
        {"data": "xor", "hidden": (4,)},
    ),
    "logistic": Lesson(
        "Logistic regression",
        "σ(w·x + b) is a probability. Where the classes overlap, the model stays unsure.",
        _LINE | {"noise": 1.2},
    ),
    "svm": Lesson(
        "The support vector machine",
        "The hinge loss ignores samples beyond the margin, which is the faint band. "
        "A stronger penalty widens it.",
        _LINE | {"noise": 0.7, "loss": "hinge", "penalty": "L2", "strength": 0.1, "rate": 0.03},
    ),
    "softmax": Lesson(
        "More classes: softmax",
        "Each class has a score of its own, and softmax turns the scores into probabilities.",
        _LINE | {"classes": 4, "noise": 0.7},
    ),
    "mlp": Lesson(
        "A deep network on spirals",
        "The first layer draws lines, and the later ones bend them. Point at a neuron to see "
        "its map in full.",
        {"data": "spirals", "classes": 3, "points": 300, "hidden": (10, 10, 8), "init": "He"},
    ),
    "regression": Lesson(
        "Regression",
        "Each ReLU adds one kink to the curve. Remove the hidden layer for linear regression, "
        "and then tick x₁³.",
        {"data": "wave", "hidden": (10,), "activation": "ReLU", "seed": 2},
    ),
    "overfitting": Lesson(
        "Overfitting",
        "The training loss falls while the test loss rises. Try an L2 penalty, or dropout.",
        {"data": "moons", "noise": 0.4, "points": 50, "strength": 0.01}
        | {"hidden": (12, 12), "activation": "ReLU"},
    ),
    "divergence": Lesson(
        "Too high a learning rate",
        "Press Step: each one overshoots by more than the last. Lower the rate until it learns.",
        {"data": "wave", "hidden": (8,), "optimizer": "SGD", "rate": 1, "batch": 0},
    ),
}
