"""The command line: arguments in, text out."""

from fitline.cli.process import main

__all__ = ["main"]
