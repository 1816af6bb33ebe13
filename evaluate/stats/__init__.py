"""Intervals, corrections and tests, as pure functions."""
