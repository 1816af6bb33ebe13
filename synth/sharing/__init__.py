"""A test set on its way out: to other tools, to a staging index, and to the Hub."""
