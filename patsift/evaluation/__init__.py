"""Scoring against labelled data."""
