"""The default strategy: the likeliest edits of the best expressions first, then DTERGENS."""
