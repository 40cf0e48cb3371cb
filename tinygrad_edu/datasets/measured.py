"""Real data, shipped in files/. The credits are in files/CREDITS.md."""

from pathlib import Path

import numpy as np

from .dataset import Dataset


def iris() -> Dataset:
    """150 flowers of three species, each with four measurements (Fisher, 1936).

    >>> iris().target_names
    ('setosa', 'versicolor', 'virginica')
    """
    return _read("iris.csv", classes=("setosa", "versicolor", "virginica"))


def digits() -> Dataset:
    """1,797 handwritten digits, each 8 by 8 pixels from 0 to 16 (Alpaydin and Kaynak, 1998).

    >>> digits().x.reshape(-1, 8, 8).shape
    (1797, 8, 8)
    """
    return _read("digits.csv.gz", classes=tuple("0123456789"))


def auto_mpg() -> Dataset:
    """The miles per gallon of 392 cars, to predict from seven features (Ramos and Donoho, 1982).

    The model year runs from 70 to 82. The origin is 1 for the USA, 2 for Europe and 3 for Japan.

    >>> auto_mpg().x.shape
    (392, 7)
    """
    return _read("auto_mpg.csv")


def _read(name: str, classes: tuple[str, ...] = ()) -> Dataset:
    """A table with a header, whose last column is the target."""
    table = np.loadtxt(Path(__file__).parent / "files" / name, str, delimiter=",")
    *features, target = table[0].tolist()
    x, y = table[1:, :-1].astype(np.float64), table[1:, -1]
    return Dataset(x, y.astype(np.int64 if classes else float), (*features,), classes or (target,))
