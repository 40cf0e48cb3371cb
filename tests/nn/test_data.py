from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn.data import Table, float_dtype, outputs, read_pair, spans

DATES = pd.to_datetime(["2020-01-01", "2020-01-02"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], r"x has no rows \(shape \(0,\)\)"),
        ([[], []], r"x has no columns \(shape \(2, 0\)\)"),
        (3.0, "a row for each sample, not a float"),
        ("data.csv", "not a str"),
        ({"a": [1]}, "not a dict"),
        ([[1, 2], [3, 4], [5]], "row 2 has 1 columns but row 0 has 2"),
        ([[[1], [2]], [[1], [2, 3]]], "ragged"),
        ([[1, 2], [3, "4"]], r"text \('4'\) at row 1, column 1"),
        (pd.DataFrame({"hp": ["130", "?"]}), r"text \('\?'\) at row 1, column 'hp'.*to_numeric"),
        (np.array(["a", "b"]), r"text \('a'\) at row 0\."),
        ([[1, 2], [np.nan, 4]], r"missing value \(NaN\) at row 1, column 0"),
        (np.array([[[0, -np.inf]]], np.longdouble), r"-inf at row 0, column \(0, 1\)"),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), "missing value .* row 0, column 1"),
        ([1j], "a complex"),
        (DATES.to_numpy("datetime64[ns]"), "a datetime64"),
        (np.array([1], "timedelta64[ns]"), "a timedelta64"),
        (pd.DataFrame({"a": [1, 2], "when": DATES}), "a Timestamp .* row 0, column 'when'"),
        (pd.DataFrame({"a": [1, 2], "kind": ["u", "v"]}), "text .* row 0, column 'kind'"),
        (pd.DataFrame({"a": [1, None]}, index=[7, 9]), r"row 1 \(index 9\), column 'a'"),
        (pd.DataFrame({"a": [1, 2], "b": [1, None]}, dtype="Int64"), "missing .* 1, column 'b'"),
        (pd.Series([1, None], index=["p", "q"]), r"row 1 \(index q\)\."),
    ],
)
def test_bad_data_is_named_and_placed(data, message):
    with pytest.raises(tg.DataError, match=message):
        Table(data)


def test_a_place_far_down_a_long_table():
    data = np.zeros((100_000, 2))
    data[99_999, 1] = np.nan
    with pytest.raises(tg.DataError, match="row 99999, column 1"):
        Table(data)


def test_a_number_too_large_for_the_model():
    with pytest.raises(tg.DataError, match=r"1e\+300 at row 0.*float32"):
        Table([1e300], dtype=np.float32)


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        ([[1.0, 0.0]], np.float32),
        (np.array([[1, 0]], np.float16), np.float32),
        (np.array([[1, 0]], np.uint8), np.int64),  # in which x - 128 cannot wrap round
        ([[True, False]], np.int64),
        (pd.DataFrame({"a": [1.0], "b": [False]}), np.float32),
        (pd.DataFrame({"a": [1], "b": [0]}, dtype="Int64"), np.int64),
        (tg.Tensor([[1.0, 0.0]], requires_grad=True), np.float32),
    ],
)
def test_floats_take_the_dtype_and_integers_stay_integers(data, dtype):
    batch = Table(data, dtype=np.float32)[:]
    assert (batch.tolist(), batch.dtype) == ([[1, 0]], dtype)


def test_a_batch_is_not_a_view_of_the_users_array():
    data = np.ones((4, 2))
    assert not np.shares_memory(Table(data)[1:3], data)


def test_rows_must_match():
    with pytest.raises(tg.ShapeError, match=r"\(2, 1\) and \(3,\)"):
        read_pair([[1], [2]], [1, 2, 3])


@given(st.integers(1, 30), st.integers(2, 9), st.integers(1, 2))
def test_spans_cover_each_row_once(rows, size, least):
    runs = [list(range(rows))[span] for span in spans(rows, size, least)]
    assert [row for run in runs for row in run] == list(range(rows))
    assert all(len(run) == size for run in runs[:-1])
    assert min(least, rows) <= len(runs[-1]) < size + least


def test_a_mixed_model_computes_in_float64():
    single = nn.Linear(1, 1, dtype=tg.float32)
    assert float_dtype(single) == np.float32
    assert float_dtype(nn.Sequential(single, nn.Linear(1, 1))) == float_dtype(nn.ReLU()) == "f8"


def test_outputs_come_in_batches_in_eval_mode_with_no_graph():
    model = nn.Sequential(nn.Linear(50, 3), nn.BatchNorm1d(3), nn.Dropout())
    x, batches = tg.randn(3000, 50).data, []
    found = outputs(model, x, lambda batch: batches.append(model(batch)) or batches[-1])
    assert len(batches) > 1
    assert not any(batch.requires_grad for batch in batches)
    assert model.training
    np.testing.assert_allclose(found, model.eval()(x).data, rtol=0, atol=1e-14)


def test_outputs_of_a_scalar_network():
    model, x = nn.scalar.MLP(2, [3, 2]), [[1, 2], [3, 4], [5, 6]]
    assert outputs(model, x).tolist() == [[v.data for v in model(row)] for row in x]


def test_one_sample_needs_its_own_row_and_the_mode_survives_the_error():
    model = nn.Linear(3, 2)
    with pytest.raises(tg.ShapeError, match=r"pass \[x\]"):
        outputs(model, [1.0, 2.0, 3.0])
    assert model.training


def test_shuffled_pandas_rows_are_not_paired_by_position():
    table = pd.DataFrame({"a": [1.0, 2.0, 3.0], "label": [0, 1, 1]})
    with pytest.raises(tg.DataError, match="same index in a different order"):
        read_pair(table[["a"]][::-1], table["label"])


def test_decimals_and_huge_integers_are_numbers():
    assert Table([Decimal("1.5"), 10**30])[:].tolist() == [1.5, 1e30]
    assert Table(np.array([2**63], np.uint64))[:].tolist() == [2.0**63]
