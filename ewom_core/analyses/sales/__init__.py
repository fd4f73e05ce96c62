"""Sales forecasts with and without review sentiment."""
