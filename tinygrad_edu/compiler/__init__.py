"""Turning a training step into plain loops, which Numba turns into machine code.

The compiler knows no calculus. It runs the real forward pass, rules and update on stand-ins for
arrays, and writes down what they do. In reading order:

instructions.py  the few kinds of work that are left when every op is taken apart
builder.py       making them, each only once
tracer.py        the stand-in, which takes ops apart
formulas.py      how it does that for elementwise ops
lowering.py      and for the ops that move or collapse elements
trace.py         one training step, run on tracers
memory.py        where every array lives
plan.py          which instructions are needed
fusion.py        what is computed in which loop
generate.py      instructions to Python
loops.py         one nest of loops, as text
native.py        Python to machine code, helped by elementary.py and small_products.py
weights.py       the parameters and optimizer state, on loan to the machine code
reach.py         everything that a step might have read
watch.py         noticing when any of that changes
step.py          `compile`, which ties these together
"""
