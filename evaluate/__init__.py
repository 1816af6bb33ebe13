"""A test set and a system in, a scored run out."""
