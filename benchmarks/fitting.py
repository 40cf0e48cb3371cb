"""`fit` and `predict`, with the same network, optimizer, batches and epochs as MLPClassifier."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import tinygrad_edu as tg

from .common import Call

COLUMNS = {"tinygrad_edu": None, "scikit-learn": "tinygrad_edu"}
ROUND_SECONDS = 0.03
EPOCHS = 20


def fitted(library: str, x: Any, y: Any, hidden: int, batch: int) -> Any:
    warnings.simplefilter("ignore")  # that it has not converged
    if library == "scikit-learn":
        from sklearn.neural_network import MLPClassifier

        settings = {"alpha": 0, "batch_size": batch, "max_iter": EPOCHS, "n_iter_no_change": EPOCHS}
        return MLPClassifier((hidden,), **settings).fit(x, y)
    model = tg.models.MLPClassifier(x.shape[1], y.max() + 1, (hidden,)).to(x.dtype)
    tg.fit(model, tg.optim.Adam(model.parameters()), x, y, epochs=EPOCHS, batch_size=batch)
    return model


def cases(library: str) -> Iterator[tuple[str, Call]]:
    digits, iris = tg.datasets.digits(), tg.datasets.iris()
    for name, x, y, hidden, batch in [
        ("digits, 64 units, batch 32, float64", digits.x / 16, digits.y, 64, 32),
        (
            "digits, 64 units, batch 32, float32",
            (digits.x / 16).astype("float32"),
            digits.y,
            64,
            32,
        ),
        ("digits, 100 units, batch 200, float64", digits.x / 16, digits.y, 100, 200),
        ("Iris, 16 units, batch 150, float64", iris.x, iris.y, 16, 150),
    ]:
        train = partial(fitted, library, x, y, hidden, batch)
        yield f"fit, {EPOCHS} epochs: {name}", lambda train=train: train
        if batch > 32:
            yield f"predict: {name}", lambda train=train, x=x: partial(train().predict, x)
