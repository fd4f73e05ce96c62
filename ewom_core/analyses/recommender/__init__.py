"""Aspect-based product profiles and recommendations."""
