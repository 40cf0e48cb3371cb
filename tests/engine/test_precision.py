import numpy as np
import pytest

import tinygrad_edu as tg


def test_a_long_float32_column_keeps_its_digits():
    mean = tg.full((1_000_000, 3), 0.1, dtype=np.float32).mean(0)
    assert mean.dtype == np.float32
    assert mean.tolist() == pytest.approx([0.1] * 3, rel=1e-6)
