"""Reviewing a test set in a spreadsheet."""
