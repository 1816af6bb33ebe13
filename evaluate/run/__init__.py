"""A run's folder: its rows, summary and journal."""
