"""From scored rows to figures, causes, gates and comparisons. Nothing here calls a model."""
