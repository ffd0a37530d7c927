"""Effect clauses and features (FEI-Joint), and the map that clusters them (ERCM-SOM)."""
