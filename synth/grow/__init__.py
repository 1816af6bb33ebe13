"""Adding questions to a set: more generated ones, or real ones from a log."""
