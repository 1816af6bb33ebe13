"""Files, folders, locks, limits and secrets: what any part needs to read and write safely."""
