"""From a call of the user's Python to a tape of ops."""
