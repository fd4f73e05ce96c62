"""The simulated datasets."""
