"""Is the gradient that `backward` finds the slope that the function really has?

Start at `check`, which goes through these in turn:

arguments, subject  turn the user's function into a map from one flat vector to another
differences         measures its slopes, with error bars
comparison          sets them against the backward pass
blame, slips        find the op at fault, and the mistake in its rule
mismatch            puts that into words
"""

from .check import Report, Unjudged, gradcheck
from .mismatch import GradientMismatch

__all__ = ["GradientMismatch", "Report", "Unjudged", "gradcheck"]
