"""Keeping a training step's memory for the next step.

When a large graph is dropped, glibc gives the top of its heap back to the system, and the next step
spends longer on page faults than on arithmetic. It can give back only what lies above the last
array in use. So a leaf holds on to the graph's highest array, until its next pass or its end.
"""

from typing import Any

import numpy as np

from ..ops.arrays import Array
from .sums import Grads

_LARGE = 2**14  # bytes. A smaller array goes in a gap, and a far larger one is not on the heap
_HUGE = 2**25


def highest_array(grads: Grads) -> Array | None:
    """The array to hold on to, if the graph is large enough for it to matter."""
    if not [g for g in grads.values() if type(g) is np.ndarray and g.nbytes > 8 * _LARGE]:
        return None
    arrays = [a for x, g in grads.items() if x.op is not None for a in (g, x.raw)]
    on_heap = [a for a in arrays if type(a) is np.ndarray and _LARGE < a.nbytes < _HUGE]
    return max(on_heap, key=lambda a: a.ctypes.data, default=None)


def hold_place(grads: Grads) -> None:
    if (array := highest_array(grads)) is not None:
        leaf: Any = next(x for x in grads if x.op is None)
        if leaf.shape:
            leaf._place = array
