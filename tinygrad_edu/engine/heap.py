"""Keeping a training step's memory for the next step.

When a large graph is dropped, glibc gives its memory back to the system, and the next step spends
longer on page faults than on arithmetic. But glibc learns: it keeps twice as much as the largest
array that it has seen freed, up to 64 MB. So show it one, untouched, as large as the graph needs.
"""

import numpy as np

from .sums import Grads

_LARGE, _MOST = 2**16, 2**25 - 2**13  # bytes


def keep_room(grads: Grads) -> None:
    if sizes := [g.nbytes for g in grads.values() if type(g) is np.ndarray and g.nbytes > _LARGE]:
        np.empty(min(4 * sum(sizes), _MOST), np.int8)
