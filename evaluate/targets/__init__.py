"""The systems under test, and collecting their answers."""
