"""Simulated trials: compiled loops, run in seeded blocks."""
