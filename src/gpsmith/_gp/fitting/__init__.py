"""Priors, starting values and the optimisers that fit a kernel's parameters."""
