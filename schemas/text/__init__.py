"""Text in one spelling, and its terms and clauses."""
