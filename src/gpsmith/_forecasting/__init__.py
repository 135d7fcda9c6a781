"""The Forecaster. See `docs/forecasting.md`.

A table's columns get `roles`, and `frames` splits it into `series`. A series' `calendar` is the
lattice that its times keep, and its `clock` makes that lattice even. `inputs` adds the calendar's
`features`, `fitting` finds a model, and `collection` does so for many series. A `fitted` series
forecasts, and the `backtest` measures it against the naive forecasts.
"""
