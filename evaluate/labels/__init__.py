"""Reads people's labels, and measures a judge against them."""
