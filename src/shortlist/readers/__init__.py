"""From files to data."""
