"""The panels of the reports, drawn with matplotlib."""
