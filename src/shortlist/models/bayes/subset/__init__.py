"""Hierarchical Bayes disjunctive, conjunctive and subset conjunctive rules."""
