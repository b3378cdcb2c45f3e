"""Thin adapters that give the engine scikit-learn's protocol."""
