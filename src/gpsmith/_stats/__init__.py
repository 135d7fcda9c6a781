"""Statistics of a signal that need no model: its spectrum and its robust scale."""
