"""Starts the processes, restarts them, and reports their health."""
