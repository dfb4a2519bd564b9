"""The Bandit distribution."""
