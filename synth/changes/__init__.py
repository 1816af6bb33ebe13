"""What review and refresh share: following evidence through edits, and recording what changed."""
