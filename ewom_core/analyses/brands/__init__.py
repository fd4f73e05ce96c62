"""Brand monitoring: net sentiment, topics, regions, anomalies and urgency."""
