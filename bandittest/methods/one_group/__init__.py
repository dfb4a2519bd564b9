"""Estimates for one group: a mean or a prevalence, and a model of the true answer."""
