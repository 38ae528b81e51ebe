"""From the cells of a long table to their meaning."""
