"""Hierarchical LDA."""
