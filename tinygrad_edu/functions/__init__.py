"""The ops under PyTorch's names and signatures, as functions, methods and operators.

Each function takes numbers, arrays or nodes, and returns the same kind of thing.
"""
