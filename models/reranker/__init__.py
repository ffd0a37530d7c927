"""MVAN, which reorders the best candidates for prior art."""
