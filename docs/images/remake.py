"""Remake the pictures in this folder. Needs the test extra, and Chromium on the PATH."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import fitline

IMAGES = Path(__file__).resolve().parent
ROOT = IMAGES.parents[1]


def draw_guide(scratch: Path) -> None:
    test = "tests/test_docs.py::test_examples_run[guide]"
    subprocess.run([sys.executable, "-m", "pytest", test, "--basetemp", scratch], check=True)
    for picture in scratch.glob("*/*.svg"):
        shutil.copy(picture, IMAGES)


def photograph_report(scratch: Path) -> None:
    report = scratch / "report.html"
    fitline.fit("examples/penguins.csv", target="body_mass_g").report(report)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 600})
        page.goto(report.as_uri())
        bottom = page.locator("figure").first.evaluate("it => it.getBoundingClientRect().bottom")
        top = {"x": 0, "y": 0, "width": 1000, "height": bottom + 20}
        page.screenshot(path=IMAGES / "report.png", full_page=True, clip=top)


if __name__ == "__main__":
    with contextlib.chdir(ROOT), tempfile.TemporaryDirectory() as folder:
        draw_guide(Path(folder))
        photograph_report(Path(folder))
