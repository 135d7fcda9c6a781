"""Generators of the kernels to try. `registry.py` lists them."""
