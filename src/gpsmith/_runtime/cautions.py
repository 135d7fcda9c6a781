"""Warnings that the command line turns into refusals."""


class OtherDataWarning(UserWarning):
    """A checkpoint is of a search on other data."""


class SeriesWarning(UserWarning):
    """A forecast goes on without some series, or without some covariates."""
