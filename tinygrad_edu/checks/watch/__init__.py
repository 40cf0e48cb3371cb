"""What is wrong with my training loop?

Start at `block`. `spies` hear of each step, `record` notes it, `verdict` and `loop` name the
faults, and `report` shows them.
"""

from .block import watch
from .report import Report

__all__ = ["Report", "watch"]
