"""Work that keeps stored results and clusters up to date."""
