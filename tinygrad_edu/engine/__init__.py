"""The graph and its backward pass.

Read `node.py`, `value.py` and `backward.py`, and then `tensor.py` and `shares.py`. They are all
that an ordinary op and its gradient run through. Each of the others holds one rarer case.
"""
