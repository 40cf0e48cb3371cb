"""Homework that sets and marks itself. Start at `backprop`.

dice, pencil         numbers from a student's id, and whether they suit a pencil
backprop, updates    problems on networks and on any formula; on the perceptron
problems             a problem's working and its marks, by the steps of `checks.by_hand`
cells                answers and headings, as they are handed in
paper, drawing       worksheets and solutions
classes              all of that for a class
"""

from .backprop import expression, problem
from .classes import Assignment, Gradebook
from .paper import Paper
from .problems import Marks, Problem
from .updates import perceptron

__all__ = [
    "Assignment", "Gradebook", "Marks", "Paper", "Problem", "expression", "perceptron", "problem",
]  # fmt: skip
