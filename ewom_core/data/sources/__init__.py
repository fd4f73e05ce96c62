"""Web services, public datasets and saved datasets."""
