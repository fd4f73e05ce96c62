"""Specification curves, walk-forward forecasts, backtests and event studies."""
