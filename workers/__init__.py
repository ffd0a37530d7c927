"""Long-running processes: intake, model worker and cluster keeper."""
