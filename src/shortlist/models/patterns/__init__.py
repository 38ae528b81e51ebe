"""The search for disjunctions of conjunctions that DOCMP and LAD-DOC share."""
