import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        if os.environ.get("CI"):
            pytest.fail("Chromium is not on the PATH")
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a study's report, and fails the test on any console message or further request."""
    path, context, complaints = tmp_path / "report.html", browser.new_context(offline=True), []

    def open_report(study, width=1000):
        study.report(path)
        assert path.stat().st_size < 2_000_000
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", complaints.append)
        page.on("pageerror", complaints.append)
        page.on("request", lambda sent: sent.url == path.as_uri() or complaints.append(sent))
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert complaints == []
