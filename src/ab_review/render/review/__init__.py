"""A review, in each format."""
