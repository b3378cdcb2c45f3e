"""Vega-Lite specifications as SVG, so that a page needs no script to show them.

vl-convert's JavaScript engine keeps its memory for good, and hangs in a process forked after its
first use. So it runs in a child process, with this file as the program.
"""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any


def draw(specs: list[dict[str, Any]]) -> list[str]:
    if not specs:
        return []
    job = json.dumps([list(map(str, sys.path)), specs]).encode()
    pictures = subprocess.check_output([sys.executable, "-IS", __file__], input=job)
    return list(json.loads(pictures))


if __name__ == "__main__":
    sys.path, specs = json.load(sys.stdin)
    import vl_convert

    json.dump([vl_convert.vegalite_to_svg(spec) for spec in specs], sys.stdout)
