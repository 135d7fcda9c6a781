"""GPs that stand in for an expensive function."""
