"""Pictures, laid out by Graphviz.

of a graph   graph, with its boxes, heat maps, groups and rows
of a model   a trial run, then network from its columns, or else diagram
of either    picture, dot, svg, colours
"""
