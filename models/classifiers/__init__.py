"""Classifiers: the default, and the three papers' methods, behind one interface."""
