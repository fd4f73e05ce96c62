"""The tabs and controls of the Response effect page."""
