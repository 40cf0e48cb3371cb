"""Derivatives as functions, to any order. None of them has rules of its own.

reverse.py    `grad`: rules that are given nodes build a graph of the gradient
forward.py    `jvp`: the same rules, carrying a tangent from the inputs to the result
jacobians.py  `jacobian` and `hessian`, whose rows go through in one pass, as a `batch`
calls.py      calling the user's function on fresh variables, which may be `trees` of arrays
"""
