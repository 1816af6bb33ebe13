"""Documents in, a verified test set out."""
