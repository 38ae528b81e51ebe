"""The fit, its settings, scores and saved form, and the registry of names."""
