"""Best-arm identification under global differential privacy."""
