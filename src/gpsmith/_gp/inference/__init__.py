"""Ways to compute a GP with Gaussian noise, behind the one protocol in `protocol.py`."""
