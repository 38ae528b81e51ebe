"""Per-respondent logits and lexicographic orders."""
