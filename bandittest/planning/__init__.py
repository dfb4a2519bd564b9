"""Power, sample size and privacy budget."""
