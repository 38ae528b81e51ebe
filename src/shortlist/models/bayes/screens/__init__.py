"""Disjunctions of conjunctions: their prior, their moves, and the rules that their draws come to."""
