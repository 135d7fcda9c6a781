"""What a fitted model found, and the words for it."""
