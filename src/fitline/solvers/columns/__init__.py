"""Methods for wide and sparse data, which need every row in memory."""
