"""One whole prompt per text file, each paired with the type of its reply."""
