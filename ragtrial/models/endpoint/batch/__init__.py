"""Sending an endpoint's calls as a batch."""
