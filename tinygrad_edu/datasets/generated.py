"""Made-up classes in the plane, where a decision boundary can be seen, and a curve to fit.

The same `seed` gives the same points, and None gives new ones each time. `noise` is the standard
deviation of the Gaussian noise that is added to each coordinate.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import ShapeError
from .dataset import Dataset

_FEATURES = ("x₁", "x₂")

_TRUTH_TABLES = {
    "and": (0, 0, 0, 1),
    "or": (0, 1, 1, 1),
    "nand": (1, 1, 1, 0),
    "nor": (1, 0, 0, 0),
    "xor": (0, 1, 1, 0),
    "xnor": (1, 0, 0, 1),
}


def gate(name: str) -> Dataset:
    """The truth table of "and", "or", "nand", "nor", "xor" or "xnor", for inputs 00, 01, 10, 11.

    >>> gate("xor").y
    array([0, 1, 1, 0])
    """
    table = _TRUTH_TABLES.get(str(name).lower())
    if table is None:
        raise ValueError(f"there is no gate {name!r}. Choose from {', '.join(_TRUTH_TABLES)}")
    x = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    return Dataset(x, np.array(table), _FEATURES, ("false", "true"))


def moons(n_samples: int = 200, noise: float = 0.1, seed: int | None = 0) -> Dataset:
    """Two half circles of radius 1, hooked into each other.

    >>> moons(10).x.shape
    (10, 2)
    """

    def half_circle(label: NDArray[Any], t: NDArray[Any]) -> Any:
        arc = np.exp(1j * np.pi * t)
        return np.where(label == 0, arc, 1 + 0.5j - arc)

    return _points_along(half_circle, n_samples, 2, noise, seed)


def circles(
    n_samples: int = 200, noise: float = 0.1, seed: int | None = 0, *, factor: float = 0.5
) -> Dataset:
    """Class 0 on a circle of radius 1, around class 1 on a circle of radius `factor`.

    >>> np.hypot(*circles(2, noise=0).x.T).max().item()
    1.0
    """
    if not 0 <= factor < 1:
        raise ValueError(f"factor, the inner radius, must be at least 0 and below 1, not {factor}")
    return _points_along(
        lambda label, t: factor**label * np.exp(2j * np.pi * t), n_samples, 2, noise, seed
    )


def spirals(
    n_samples: int = 300,
    noise: float = 0.03,
    seed: int | None = 0,
    *,
    n_classes: int = 2,
    turns: float = 1.25,
) -> Dataset:
    """An arm for each class, which winds `turns` times about the origin on its way to radius 1.

    >>> np.bincount(spirals(90, n_classes=3).y)
    array([30, 30, 30])
    """

    def arm(label: NDArray[Any], t: NDArray[Any]) -> Any:
        return (0.1 + 0.9 * t) * np.exp(2j * np.pi * (turns * t + label / n_classes))

    return _points_along(arm, n_samples, n_classes, noise, seed)


def blobs(
    n_samples: int = 200, noise: float = 0.5, seed: int | None = 0, *, centers: int | ArrayLike = 2
) -> Dataset:
    """A round Gaussian cloud for each class.

    `centers` is a list of points, or how many to space evenly on a circle of radius 2.

    >>> blobs(2, noise=0, centers=[[3, 4], [3, 4]]).x.tolist()
    [[3.0, 4.0], [3.0, 4.0]]
    """
    if isinstance(centers, int | np.integer):
        points = -2 * np.exp(2j * np.pi * (np.arange(centers) / centers + 1 / 8))
    elif np.shape(centers)[1:] == (2,):
        points = np.asarray(centers, np.float64) @ np.array([1, 1j])
    else:
        raise ShapeError(f"centers must be a count, or have shape (classes, 2), not {centers!r}")
    return _points_along(lambda label, t: points[label], n_samples, len(points), noise, seed)


def xor(n_samples: int = 200, noise: float = 0.2, seed: int | None = 0) -> Dataset:
    """A cloud at each corner (±1, ±1). It is of class 1 if the two signs differ.

    >>> x, y = xor(4, noise=0)
    >>> (y == (x[:, 0] * x[:, 1] < 0)).all().item()
    True
    """
    clouds = blobs(n_samples, noise, seed, centers=[[-1, -1], [-1, 1], [1, 1], [1, -1]])
    return replace(clouds, y=clouds.y % 2, target_names=clouds.target_names[:2])


def wave(n_samples: int = 200, noise: float = 0.1, seed: int | None = 0) -> Dataset:
    """For regression: y = sin(π x / 2) plus noise, at even steps of x from -2 to 2.

    >>> wave(3, noise=0).x.tolist()
    [[-2.0], [0.0], [2.0]]
    """
    _check(n_samples, 1, noise)
    x = np.linspace(-2, 2, n_samples)
    y = np.sin(np.pi * x / 2) + np.random.default_rng(seed).normal(0, noise, n_samples)
    return Dataset(x[:, None], y, _FEATURES[:1], ("y",))


def _check(n: int, least: int, noise: float) -> None:
    if not isinstance(n, int | np.integer) or n < least:
        raise ValueError(f"n_samples must be an integer, at least {least}, not {n!r}")
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise is a standard deviation, so it cannot be {noise}")


def _points_along(
    curve: Callable[[Any, Any], NDArray[Any]], n: int, classes: int, noise: float, seed: int | None
) -> Dataset:
    """Noisy points along each class's curve(label, t), for t from 0 to 1, in a random order.

    A curve gives complex numbers x₁ + i x₂, since r·exp(iθ) is then the point at angle θ.
    """
    if not isinstance(classes, int | np.integer) or classes < 2:
        raise ValueError(f"there must be a whole number of classes, at least 2, not {classes}")
    _check(n, classes, noise)
    random = np.random.default_rng(seed)
    place, y = np.divmod(random.permutation(n), classes)
    points = curve(y, (place + 0.5) / np.bincount(y)[y])
    x = np.column_stack([points.real, points.imag]) + random.normal(0, noise, (n, 2))
    return Dataset(x, y, _FEATURES, tuple(f"class {k}" for k in range(classes)))
