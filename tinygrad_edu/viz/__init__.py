"""Seeing backpropagation: `draw`, `explain` and `stepper`."""
