"""One file for each method of minimising an objective, and `choose`, which picks among them."""
