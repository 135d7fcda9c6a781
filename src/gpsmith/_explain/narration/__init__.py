"""Turn the parts of an analysis into findings, in the user's units and in words."""
