"""Disjunctions of conjunctions: DOCMP, LAD-DOC and the pattern search that they share."""
