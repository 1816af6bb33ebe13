"""The seven question patterns, one file each."""
