"""Turning a function of arrays into plain loops, and those into machine code.

The compiler knows no calculus and no optimizer. It runs the real forward pass, rules and update on
stand-ins for arrays, and writes down what they do. In reading order:

tracing/tracer.py     the stand-in; forms.py says all that it knows
tracing/tape.py       what was done to it, compared with earlier calls in entries.py
tracing/session.py    tensors that hold tracers for one call; ending.py takes them out again
planning/layout.py    where an array's elements lie
planning/graph.py     the few kinds of work that are left when every op is taken apart
planning/lowering.py  taking them apart, with formulas.py, places.py and products.py
planning/fusion.py    which work shares a loop; each nest of loops is a kernel.py
native/tiling.py      how to go through a kernel's loops
native/codegen.py     a kernel in LLVM's language, with ir.py and elementary.py
native/cache.py       machine code for the target.py, kept on disk
native/driver.py      calling the kernels, on two threads
program.py            a tape's kernels and their memory; listing.py writes them out for people
binding.py            a program with its arrays, some of which are storage.py
guard.py              when the Python need not be run again
function.py, step.py  `compile`, which ties these together
"""
