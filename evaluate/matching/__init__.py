"""Matching what a system retrieved to the corpus and to the gold evidence, with no model."""
