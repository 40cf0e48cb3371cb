"""What a PyTorch program expects besides the mathematics. A student need not read this folder.

aliases.py   other names for what the library has, as functions and as methods
in_place.py  `add_`, `zero_` and the rest
devices.py   the CPU, which is the only one
autograd.py  `autograd.grad` and `autograd.Function`
missing.py   the error for a name that is not here
"""
