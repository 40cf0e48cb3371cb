"""The graph and its backward pass. Read `node.py`, `value.py` and `backward.py`, in that order."""
