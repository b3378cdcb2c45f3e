"""Choosing the penalty's strength: grids, folds and cross-validation."""
