"""The fitting behind the logit and lexicographic estimators."""
