"""Which inputs a prediction is owed to: Shapley values for one row, and Sobol indices for all."""
