"""One reader for each table format."""
