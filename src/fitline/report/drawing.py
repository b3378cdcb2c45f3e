"""Vega-Lite specifications as SVG, so that a page needs no script to show them.

vl-convert's JavaScript engine keeps its memory for good, and hangs in a process forked after its
first use. So it runs in a child process, with this file as the program.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import warnings
from typing import Any

_waiting: list[subprocess.Popen[bytes]] = []


def warm_up() -> None:
    """Start the engine for the next `draw`. That is half its work, and can overlap a fit."""
    _waiting.append(_start())


def draw(specs: list[dict[str, Any]]) -> list[str] | None:
    """None, with a warning, if the engine fails: a fit should not be lost over its pictures."""
    with _waiting.pop() if _waiting else _start() as child:
        pictures, errors = child.communicate(json.dumps(specs).encode() + b"\n")
    if child.returncode:
        said = " ".join(errors.decode(errors="replace").partition("====")[0].split())  # no C stack
        warnings.warn(
            "The report has no charts, because vl-convert failed. It cannot start under a limit on "
            f"address space, such as ulimit -v. It said: {said[:300]}",
            stacklevel=2,
        )
        return None
    return list(json.loads(pictures))


def _start() -> subprocess.Popen[bytes]:
    command, pipe = [sys.executable, "-IS", __file__, *map(str, sys.path)], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)


def _serve() -> None:
    import vl_convert

    encoding = {"x": {"field": "x", "type": "quantitative"}}
    vl_convert.vegalite_to_svg(
        {"data": {"values": [{"x": 0}]}, "mark": "line", "encoding": encoding}
    )
    # One line, since the end of the input never comes while a fork of the parent holds the pipe.
    specs = json.loads(sys.stdin.readline() or "[]")
    json.dump([vl_convert.vegalite_to_svg(spec) for spec in specs], sys.stdout)
    sys.stdout.flush()
    os._exit(0)  # without waiting for the engine's threads


if __name__ == "__main__":
    sys.path = sys.argv[1:]
    _serve()
