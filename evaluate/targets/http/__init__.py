"""A system behind an HTTP endpoint."""
