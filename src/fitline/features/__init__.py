"""Columns made from other columns, a tile at a time."""
