"""How the process starts and ends."""

from __future__ import annotations

import io
import os
import sys
import warnings
from pathlib import Path
from typing import NoReturn

import click

from fitline.cli.commands import fitline
from fitline.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130
CLOSED_PIPE = 141


def main() -> NoReturn:
    # Both reserve address space that is never used, but that counts against a limit on memory.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")  # Arrow's allocator takes 1 GB
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # fitline brings its own threads
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115 (it was closed by `>&-`)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """The exit status."""
    try:
        with fitline.make_context("fitline", arguments) as context:
            fitline.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except InputError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory for this table. Use fewer columns, or --degree 1.")
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        return INTERRUPTED
    except OSError as error:
        # What is still buffered would fail again, loudly, when the interpreter exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE if isinstance(error, BrokenPipeError) else _fail(f"{error}.")
    return 0


def _fail(message: str) -> int:
    from fitline.study.wording import visible

    click.echo(f"Error: {visible(message)}", err=True)
    return BAD_INPUT
