"""Checks of your work, in a folder each.

gradcheck/  is this op's derivative right?
by_hand/    are the gradients that I worked out right?
diagnose/   why is the loss NaN, or why does the network not learn?
watch/      what is wrong with my training loop?
"""
