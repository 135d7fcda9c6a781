"""From a data set to a fitted model: the pilot, the search, its finalists and their weights."""
