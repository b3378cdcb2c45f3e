"""Each function turns arrays into a Vega-Lite dict. None imports Altair, which is slow to start."""
