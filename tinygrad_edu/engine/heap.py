"""Keeping a training step's memory for the next step.

When a large graph is dropped, glibc gives the top of its heap back to the system, and the next step
spends longer on page faults than on arithmetic. It can give back only what lies above the last
array in use. So the latest large graph's highest array is kept, until the next one's takes its
place or its owner is dropped.
"""

from typing import Any
from weakref import ref

import numpy as np

from .sums import Grads

_LARGE = 2**14  # bytes. A smaller array goes in a gap, and a far larger one is not on the heap
_HUGE = 2**25

_held: list[Any] = []


def hold_place(grads: Grads, owner: object = None) -> None:
    """Hold on to the highest array, if it matters. By default the graph's first leaf owns it."""
    if not [g for g in grads.values() if type(g) is np.ndarray and g.nbytes > 8 * _LARGE]:
        return
    arrays = [a for x, g in grads.items() if x.op is not None for a in (g, x.raw)]
    on_heap = [a for a in arrays if type(a) is np.ndarray and _LARGE < a.nbytes < _HUGE]
    highest = max(on_heap, key=lambda a: a.ctypes.data, default=None)
    _held[:] = highest, ref(owner or next(iter(grads)), lambda _: _held.clear())
