"""Speed and memory, beside the peers. Run `make bench`, or `make bench ONLY="steps scalar"`.

A suite is a module with `cases(library)`, which yields (row, a function that sets the row up and
returns the function to time), and `COLUMNS`: {library: the library of ours that it is a peer of}.
"""
