"""Turn the parts of a reading into findings, in the user's units and in words."""
