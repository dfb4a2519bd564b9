"""The strategic test of Zhao et al. (2024)."""
