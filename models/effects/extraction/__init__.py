"""Finds the clauses that state an effect, and gives each effect its features."""
