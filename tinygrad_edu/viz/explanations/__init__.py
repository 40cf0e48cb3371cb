"""The chain rule as equations.

lesson                       what there is to say about each node
document                     the order in which it is said
as_text, as_html, as_latex   how it is written
"""
