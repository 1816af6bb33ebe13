"""Uploading a test set to the Hugging Face Hub."""
