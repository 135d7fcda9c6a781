"""A GP whose rows are windows of a series: from the recent past to the next cycle."""
