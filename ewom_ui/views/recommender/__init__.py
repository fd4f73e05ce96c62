"""Views of the recommender analysis."""
