import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

from tinygrad_edu import datasets


@pytest.mark.parametrize(
    ("ours", "theirs"), [(datasets.iris, load_iris), (datasets.digits, load_digits)]
)
def test_the_files_hold_scikit_learns_numbers(ours, theirs):
    data, reference = ours(), theirs()
    np.testing.assert_array_equal(data.x, reference.data, strict=True)
    np.testing.assert_array_equal(data.y, reference.target, strict=True)
    assert data.target_names == tuple(map(str, reference.target_names))
    assert len(set(data.feature_names)) == data.x.shape[1]


def test_auto_mpg_has_the_complete_rows_of_every_year():
    data = datasets.auto_mpg()
    assert data.x.shape == (392, 7)
    assert np.isfinite(data.x).all()
    assert [*data.x[0], data.y[0]] == [8, 307, 130, 3504, 12, 70, 1, 18]
    assert set(data.x[:, data.feature_names.index("model year")]) == set(range(70, 83))
    assert data.target_names == ("miles per gallon",)


def test_each_call_gives_arrays_of_its_own():
    datasets.iris().x[:] = 0
    assert datasets.iris().x[0, 0] == 5.1
