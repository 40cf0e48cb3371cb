"""Seeing backpropagation. Start at `draw`, `explain` or `stepper`, and then read, in this order:

formulas/       what all three show: the graph's edges, each with its formula and its numbers
explanations/   those as equations, in text, HTML or LaTeX
pictures/       those as boxes and arrows, and a model as its neurons

Only `pictures/` needs Graphviz. The stepper is a picture beside an explanation's equations, with
a script from `assets/`, which `files` reads.
"""
