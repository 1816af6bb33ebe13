"""A set after it is written: review by its team, and refresh when the documents change."""
