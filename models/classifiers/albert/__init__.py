"""ALBERT-BiGRU and ALBERT-MCFN-Att."""

# Both papers use these sizes.
FEATURES = 128
DROPOUT = 0.1
