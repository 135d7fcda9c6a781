"""When each method is asked for trials, and how many."""

INITIAL = 10


def rounds(task):
    """Return how many trials are asked for before each set of results."""
    return [1] * INITIAL + [task.batch] * ((task.evaluations - INITIAL) // task.batch)
