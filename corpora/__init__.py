"""The sample knowledge base that the demo reads."""
