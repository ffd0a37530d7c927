"""Measurements, and the running stack that they and the tests share. Run each with `python -m`."""
