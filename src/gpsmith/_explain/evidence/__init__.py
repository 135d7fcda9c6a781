"""Split a model's target into named parts, and weigh each against the best account without it."""
