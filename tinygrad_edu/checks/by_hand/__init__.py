"""Is the work that I did by hand right? Homework is marked here too. Start at `check`.

steps       a graph as the steps that a person takes, and the slips that each invites
reading     an answer as a number, from a number or from text
rounding    whether two numbers agree, given how they were rounded
marking     each answer against the truth, against the earlier answers, and against the slips
"""

from .check import Answer, HandCheck, check_by_hand

__all__ = ["Answer", "HandCheck", "check_by_hand"]
