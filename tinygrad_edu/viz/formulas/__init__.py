"""The chain rule on a graph, with formulas.

notation   a formula is a tuple of pieces: names, numbers and signs
symbols    an op's rule, run on symbols, spells its own formula
chain      a step for each edge of the backward pass
tangents   the same edges in forward mode
folding    what is seen of a graph when some of its parts are folded
digits     how many digits the arithmetic needs
layers     z, a and δ for each fully connected layer
"""
