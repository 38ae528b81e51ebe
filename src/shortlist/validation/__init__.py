"""Scores, folds and statistical tests."""
