"""Vega-Lite specifications as SVG, so that a page needs no script to show them.

vl-convert's JavaScript engine keeps its memory for good, and hangs in a process forked after its
first use. So it runs in a child process, with this file as the program.
"""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any

_waiting: list[subprocess.Popen[bytes]] = []


def warm_up() -> None:
    """Start the engine for the next `draw`. That is half its work, and can overlap a fit."""
    _waiting.append(_start())


def draw(specs: list[dict[str, Any]]) -> list[str]:
    with _waiting.pop() if _waiting else _start() as child:
        pictures, errors = child.communicate(json.dumps(specs).encode())
    if child.returncode:
        raise RuntimeError(f"The charts could not be drawn: {errors.decode(errors='replace')}")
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
    json.dump([vl_convert.vegalite_to_svg(spec) for spec in json.load(sys.stdin)], sys.stdout)


if __name__ == "__main__":
    sys.path = sys.argv[1:]
    _serve()
