"""Plots and HTML pages. matplotlib and Jinja2 are imported only by what draws."""
