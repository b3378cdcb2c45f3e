"""The charts, as Vega-Lite specifications of plain arrays, and the HTML page made of them."""
