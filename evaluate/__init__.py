"""Scoring a RAG system on a test set. Start reading at `score.py`."""
