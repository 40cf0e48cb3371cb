"""Pictures, laid out by Graphviz.

of a graph   graph, with its boxes and groups
of a model   network, from its columns
of either    picture, dot, svg, colours
"""
