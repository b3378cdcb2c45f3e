"""The design matrix that solvers see, and the sources of blocks behind it."""
