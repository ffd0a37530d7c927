"""What is learned, and its training. Knows no queue and no index."""
