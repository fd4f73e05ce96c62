"""Resolution of the user's inputs, and project files."""
