"""The calendar of a series: its frequency, the slots that are open, and the time a model reads."""
