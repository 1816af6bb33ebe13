"""Finding personal data and unsafe text without a judge."""
