"""Files, journals, workers, progress and checks of arguments: nothing here knows about GPs."""
