"""Simulated logs that tests and benchmarks share. None is drawn by bandittest's own rules."""
