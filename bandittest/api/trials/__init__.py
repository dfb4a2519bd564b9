"""Live trials: their steps, and the memory, stores and files that keep them."""
