"""Training a model on a table, and saving and loading the result."""
