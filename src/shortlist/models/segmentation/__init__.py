"""Segments, found from what any fit predicts for each of its respondents."""
