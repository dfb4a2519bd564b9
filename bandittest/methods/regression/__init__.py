"""A randomized trial of fixed size, with covariates or clusters."""
