"""Verified test sets from your documents, and honest scores for your RAG system."""
