"""A test set's folder: its files, versions, card and page."""
