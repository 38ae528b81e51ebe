"""The web survey and its store."""
