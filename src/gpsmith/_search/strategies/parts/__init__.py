"""The strategy that builds a series up as a sum of named parts, with priors that suit forecasts."""
