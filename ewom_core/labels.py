"""The sentiment classes, in the order that every model and table uses."""

LABELS = ("negative", "neutral", "positive")
FIVE_LABELS = ("very negative", *LABELS, "very positive")
