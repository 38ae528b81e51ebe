"""Simulated answers to given profiles."""
