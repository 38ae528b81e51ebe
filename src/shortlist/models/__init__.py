"""The estimators, their results and the registry of their names."""
