"""Computes summaries, diagnoses, gates and comparisons from scored rows. Nothing here calls a model."""
