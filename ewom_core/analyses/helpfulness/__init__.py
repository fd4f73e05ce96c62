"""Prediction and ranking of review helpfulness."""
