"""Patent numbers, symbols, claims and dates, and the date rules."""
