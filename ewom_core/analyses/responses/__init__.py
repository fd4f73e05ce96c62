"""The effect of management responses on ratings."""
