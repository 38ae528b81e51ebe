"""Which profiles to ask."""
