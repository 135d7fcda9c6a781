"""Warnings that the command line turns into refusals."""


class OtherDataWarning(UserWarning):
    """A checkpoint is of a search on other data."""
