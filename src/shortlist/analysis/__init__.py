"""Compare, power and replicate."""
