"""Are the gradients that I worked out right?

Start at `marking`. `rounding` decides whether an answer is right, and `hints` guesses why not.
"""

from .marking import Answer, HandCheck, check_by_hand

__all__ = ["Answer", "HandCheck", "check_by_hand"]
