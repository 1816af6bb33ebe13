"""Metrics: small pure functions of a row and the judge's verdict on it."""
