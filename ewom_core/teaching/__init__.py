"""Worked examples for the lessons."""
