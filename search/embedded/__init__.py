"""The embedded index: SQLite holds everything, and NumPy and SciPy search copies of it in memory."""
