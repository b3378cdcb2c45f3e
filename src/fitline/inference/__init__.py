"""Standard errors, tests and intervals for unpenalised fits."""
