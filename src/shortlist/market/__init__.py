"""What-if questions on a fit."""
