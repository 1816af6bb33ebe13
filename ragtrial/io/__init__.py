"""Reading and writing safely: atomic files and folders, locks, size limits, retries and threads."""
