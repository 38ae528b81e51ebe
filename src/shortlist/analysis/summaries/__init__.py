"""What a sample of fitted respondents has in common, for any model."""
