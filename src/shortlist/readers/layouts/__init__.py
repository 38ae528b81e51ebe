"""From each way of laying out answers to the long table: one module for each."""
