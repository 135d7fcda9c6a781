"""Many series of one business: totals that add up, new series, and how the work grows."""
