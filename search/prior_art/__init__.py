"""Finds the candidates for prior art, under the patent rules."""
