import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from tinygrad_edu import DataError, ShapeError, datasets
from tinygrad_edu.datasets import Dataset, Standardizer, standardize


@given(
    st.lists(st.integers(0, 4), min_size=10, max_size=80), st.floats(0.05, 0.9), st.integers(0, 99)
)
def test_a_split_is_a_partition_that_keeps_each_class_share(labels, fraction, seed):
    y, n = np.array(labels), len(labels)
    train, test = Dataset(np.arange(n)[:, None], y).split(fraction, seed)
    assert sorted([*train.x[:, 0], *test.x[:, 0]]) == list(range(n))
    assert all(np.array_equal(part.y, y[part.x[:, 0]]) for part in (train, test))
    assert abs(len(test.y) - fraction * n) < 1
    fair_share = np.bincount(y, minlength=5) * len(test.y) / n
    assert np.abs(np.bincount(test.y, minlength=5) - fair_share).max() < 1


@pytest.mark.parametrize("load", [datasets.iris, datasets.auto_mpg])
def test_the_seed_decides_the_split_and_names_stay(load):
    data = load()
    test = data.split()[1]
    assert np.array_equal(test.x, data.split()[1].x)
    assert set(map(tuple, test.x)) != set(map(tuple, data.split(seed=1)[1].x))
    assert (test.feature_names, test.target_names) == (data.feature_names, data.target_names)


def test_the_test_size_is_not_rounded_up_by_float_error():
    assert len(datasets.moons(100).split(0.07)[1].y) == 7


@pytest.mark.parametrize("size", [0, 1, 30, 0.99, float("nan")])
def test_a_split_leaves_no_part_empty(size):
    with pytest.raises(ValueError, match="test_size"):
        datasets.gate("or").split(size)


def test_rows_must_match():
    with pytest.raises(ShapeError, match=r"\(3, 1\) and \(2,\)"):
        Dataset([[1], [2], [3]], [0, 1])


def test_a_dataframe_is_split_by_position():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": [0, 1, 0, 1]}, index=[9, 8, 7, 6])
    for part in Dataset(frame[["a"]], frame["b"]).split(0.5):
        assert np.array_equal(part.y, 1 - part.x[:, 0] % 2)


@pytest.mark.parametrize("load", [datasets.auto_mpg, datasets.digits])
def test_standardize_uses_the_training_statistics_only(load):
    train, test = load().split()
    before = test.x.copy()
    reference = StandardScaler().fit(train.x)
    for part, scaled in zip((train, test), standardize(train, test), strict=True):
        np.testing.assert_allclose(scaled.x, reference.transform(part.x), atol=1e-12)
        assert np.array_equal(scaled.y, part.y)
    assert np.array_equal(test.x, before)


def test_a_constant_column_is_only_shifted():
    assert Standardizer([[0.1]] * 3)([[1.1]]).item() == pytest.approx(1)


def test_targets_can_be_scaled_and_scaled_back_and_float32_stays():
    y = datasets.auto_mpg().y.astype(np.float32)
    scale = Standardizer(y)
    assert scale(y).std() == pytest.approx(1)
    np.testing.assert_allclose(scale.inverse(scale(y)), y, rtol=1e-6, strict=True)


def test_what_cannot_be_standardised():
    with pytest.raises(DataError, match=r"nan at \[1, 0\]"):
        Standardizer([[1.0], [np.nan]])
    with pytest.raises(DataError, match="tall"):
        Standardizer([["tall"]])
    with pytest.raises(ShapeError, match="at least one row"):
        Standardizer([])
    with pytest.raises(ShapeError, match=r"\(2,\).*\(3, 1\)"):
        Standardizer(np.eye(2))(np.ones((3, 1)))
    with pytest.raises(TypeError, match="Standardizer"):
        standardize(np.eye(2))


def test_folds_test_each_sample_once_and_never_train_on_it():
    data = Dataset(np.arange(150)[:, None], datasets.iris().y)
    tested = []
    for train, test in data.folds(5):
        assert np.bincount(test.y).tolist() == [10, 10, 10]
        assert sorted([*train.x[:, 0], *test.x[:, 0]]) == list(range(150))
        tested += test.x[:, 0].tolist()
    assert sorted(tested) == list(range(150))
    with pytest.raises(ValueError, match="from 2 to 150 folds"):
        data.folds(151)
