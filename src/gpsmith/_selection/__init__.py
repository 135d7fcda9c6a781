"""Model selection: the one path from a data set to a model. `pipeline.py` has its stages."""
