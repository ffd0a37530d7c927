"""Shared data types: events, results, patent numbers, date rules and settings. No I/O."""
