"""Bringing a test set up to date with its documents."""
