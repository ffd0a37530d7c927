"""Groups effects by their features, with a self-organising map."""
