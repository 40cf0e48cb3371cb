"""A first look: three models on Iris, two on XOR, and a picture of one neuron's gradients."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from .. import datasets, models, optim
from ..engine.random import manual_seed
from ..engine.value import Value
from ..training.fit import fit
from ..viz.draw import draw


def main() -> None:
    """Print what the models score, and write the picture into the current folder."""
    manual_seed(0)
    print("Iris: held-out accuracy over five folds, so that each of 150 flowers is tested once")
    for name, make in {
        "perceptron": lambda: models.Perceptron(4, 3),
        "logistic regression": lambda: models.LogisticRegression(4, 3),
        "MLP": lambda: models.MLPClassifier(4, 3, hidden=(16,)),
    }.items():
        print(f"  {name:<21}{held_out_accuracy(make, datasets.iris()):.3f}")

    xor = datasets.gate("xor")
    print("\nXOR: no line separates its classes, so it takes a hidden layer")
    print(f"  {'target':<21}{xor.y}")
    for name, model in {
        "perceptron": models.Perceptron(2),
        "MLP": models.MLPClassifier(2, hidden=(16,)),
    }.items():
        print(f"  {name:<21}{trained(model, xor).predict(xor.x)}  accuracy {model.score(*xor):.2f}")

    path = save_new(draw(neuron()).svg(), Path.cwd() / "neuron.svg")
    print(f"\nA neuron's graph, with every value and gradient: {path}")


def held_out_accuracy(
    make: Callable[[], models.Classifier], data: datasets.Dataset, seed: int = 0
) -> float:
    """One split of so few samples would be mostly luck, so train a new model for each fold."""
    folds = [datasets.standardize(train, test) for train, test in data.folds(5, seed)]
    return fmean(trained(make(), train).score(*test) for train, test in folds)


def trained(model: models.Classifier, data: datasets.Dataset) -> models.Classifier:
    """Every model is trained in the same way."""
    optimizer = optim.Adam(model.parameters(), lr=0.05, weight_decay=1e-3)
    fit(model, optimizer, data.x, data.y, epochs=300, progress=False)
    return model


def neuron() -> Value:
    """a = tanh(w₁x₁ + w₂x₂ + b), after its backward pass."""
    x1, w1 = Value(1.5, label="x₁"), Value(2.0, label="w₁")
    x2, w2 = Value(2.0, label="x₂"), Value(-1.0, label="w₂")
    z = w1 * x1 + w2 * x2 + Value(-0.5, label="b")
    a: Value = z.tanh()
    z.label, a.label = "z", "a"
    a.backward()
    return a


def save_new(text: str, wanted: Path) -> Path:
    """Write the text, under a numbered name if that one holds something else already."""
    path, number, content = wanted, 1, text.encode()
    while path.exists() and not (path.is_file() and path.read_bytes() == content):
        number += 1
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    path.write_bytes(content)
    return path
