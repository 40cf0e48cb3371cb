import operator

import numpy as np
import pytest

from tinygrad_edu import datasets

GENERATORS = [datasets.moons, datasets.circles, datasets.spirals, datasets.blobs, datasets.xor]


@pytest.mark.parametrize(
    ("name", "opposite", "rule"),
    [("and", "NAND", operator.and_), ("or", "nor", operator.or_), ("xor", "xnor", operator.xor)],
)
def test_truth_tables(name, opposite, rule):
    x, y = datasets.gate(name)
    assert x.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert y.tolist() == [rule(int(a), int(b)) for a, b in x]
    assert datasets.gate(opposite).y.tolist() == (1 - y).tolist()


@pytest.mark.parametrize("generate", GENERATORS)
def test_the_seed_decides_the_points(generate):
    assert np.array_equal(generate().x, generate().x)
    assert not np.array_equal(generate().x, generate(seed=1).x)


@pytest.mark.parametrize("generate", GENERATORS)
def test_classes_are_balanced_and_shuffled(generate):
    x, y = generate(101)
    assert x.shape == (101, 2)
    assert np.bincount(y).tolist() == [51, 50]
    assert 15 < y[:50].sum() < 35


@pytest.mark.parametrize("generate", GENERATORS)
def test_noise_is_the_standard_deviation(generate):
    offsets = generate(4000, noise=0.3).x - generate(4000, noise=0).x
    assert offsets.std(axis=0) == pytest.approx([0.3, 0.3], rel=0.05)


def test_the_wave_has_noise_on_its_target_alone():
    x, y = datasets.wave(4000, noise=0.3)
    assert x[:, 0] == pytest.approx(np.linspace(-2, 2, 4000))
    assert (y - np.sin(np.pi * x[:, 0] / 2)).std() == pytest.approx(0.3, rel=0.05)
    with pytest.raises(ValueError, match="standard deviation"):
        datasets.wave(noise=-1)


def test_the_shapes_without_noise():
    x, y = datasets.circles(noise=0, factor=0.3)
    assert np.hypot(*x.T) == pytest.approx(np.where(y, 0.3, 1))

    x, y = datasets.moons(noise=0)
    from_centre = x - np.outer(y, [1, 0.5])
    assert np.hypot(*from_centre.T) == pytest.approx(1)
    assert np.array_equal(from_centre[:, 1] < 0, y)

    x, y = datasets.spirals(noise=0, n_classes=3, turns=2)
    arm = x[y == 2] @ [1, 1j]
    angles = np.unwrap(np.angle(arm[np.argsort(abs(arm))]))
    assert np.ptp(angles) == pytest.approx(4 * np.pi, rel=0.02)

    centers = np.array([[0, 1], [5, 5], [-2, 3]])
    x, y = datasets.blobs(noise=0, centers=centers)
    assert np.array_equal(x, centers[y])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: datasets.gate("maybe"), "Choose from and, or"),
        (lambda: datasets.moons(1), "n_samples"),
        (lambda: datasets.moons(10.5), "n_samples"),
        (lambda: datasets.moons(noise=float("nan")), "noise"),
        (lambda: datasets.circles(factor=1), "inner radius"),
        (lambda: datasets.spirals(n_classes=1), "at least 2"),
        (lambda: datasets.blobs(centers=0), "at least 2"),
        (lambda: datasets.blobs(centers=[1, 2]), r"\(classes, 2\)"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
