"""Simulation of ratings under response policies."""
