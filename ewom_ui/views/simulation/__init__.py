"""The tabs and controls of the Response simulator page."""
