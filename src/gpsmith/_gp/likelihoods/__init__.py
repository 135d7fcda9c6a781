"""How observations arise from the function. `protocol.py` has the rules, `registry.py` the list."""
