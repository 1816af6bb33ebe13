"""Test sets and rows, in and out of files."""
