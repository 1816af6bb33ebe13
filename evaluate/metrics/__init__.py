"""Metrics: small pure functions of a row and what a judge said of it."""
