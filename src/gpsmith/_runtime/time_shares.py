"""How a time limit is shared out. Each figure is a share of the time that its stage was given."""

# A kernel search, from its start.
PILOTS = 0.25  # by which the likelihood and the warpings are settled
LEAST_SEARCH, MOST_SEARCH = 0.55, 0.88  # as the final fits need much time, or none
VALIDATION = 0.07  # after the search
ONE_PASS = 0.04  # over all the rows, by which a method of inference is chosen
LAST_FIT = 0.95
USED = 0.85  # a fit that uses less says why

PARTS_SEARCH = 0.6  # of a sum of parts; the rest is for its other trends and warpings
FULL_SEARCHES = 0.4  # among many series, for those that the others learn from
BACKTEST_FITS = 0.65  # the rest is for its forecasts

# The command forecast.
FORECAST_ALONE, FORECAST_BEFORE_BACKTEST = 0.9, 0.45
