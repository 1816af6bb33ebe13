"""Choosing and finding the parts of the documents that questions rest on."""
