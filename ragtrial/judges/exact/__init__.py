"""Checks of what must match the passages exactly: names in code, addresses, signs and a table's values.

An entailment model reads `max_retry` and `max_retries` as the same word, so code checks these instead.
"""
