"""Seeing backpropagation. Start at `draw`, `explain` or `stepper`.

All three show a `chain`: the graph's edges, with the formulas that `symbols` spell in `notation`.

a graph's picture   graph, boxes, groups
a model's picture   network, from columns and layers
any picture         picture, dot, svg, colours
an explanation      lesson, set out by document and written by as_text, as_html or as_latex
"""
