"""The error for input that the caller can mend."""


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause and the remedy."""
