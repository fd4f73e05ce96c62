"""Regression, significance tests, placebos and classification metrics."""
