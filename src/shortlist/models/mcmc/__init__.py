"""Running Markov chains, and judging when they have run enough."""
