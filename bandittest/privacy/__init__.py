"""Privacy mechanisms: local ones, and the noisy sums of a trusted curator."""
