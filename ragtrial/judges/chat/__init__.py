"""A chat model as judge."""
