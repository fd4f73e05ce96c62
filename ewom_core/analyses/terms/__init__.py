"""TF-IDF rankings, group contrasts and topics of a dataset."""
