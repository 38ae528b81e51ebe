"""Hierarchical Bayes: one model of screens and partworths, its compiled sampler, and the estimators built on it."""
