"""Writing a test set in other tools' formats."""
