"""Shared by review and refresh: finding evidence again in edited documents, and recording what changed."""
