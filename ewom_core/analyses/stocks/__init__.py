"""Bullish scores, and regressions of stock returns on sentiment."""
