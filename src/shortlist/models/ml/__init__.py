"""The paper's machine-learning benchmarks: additive and subset rules."""
