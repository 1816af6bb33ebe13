"""A test set's folder: reading and writing its files, versions, dataset card and HTML page."""
