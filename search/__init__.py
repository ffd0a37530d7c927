"""The index behind one protocol, and candidate retrieval."""
