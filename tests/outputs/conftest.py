import pytest

import mvcars
from benchmarks.browser import CHROMIUM, MISSING, READY, chromium
from mvcars import simulate
from mvcars.outputs.report import render_report


@pytest.fixture(scope="session")
def study():
    return simulate.example()


@pytest.fixture(scope="session")
def result(study):
    return mvcars.analyze(**study.arguments)


# Playwright keeps an event loop running while it is open, which other modules' tests must not find.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip(MISSING)
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Opens a URL, and fails the test if the page logs a problem, opens a dialog or asks for anything else."""
    problems = []

    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:

        def visit(url):
            page = context.new_page()
            page.on("pageerror", lambda error: problems.append(error.stack))
            page.on("console", lambda message: problems.append(message.text))
            page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda r: r.url.startswith((url, "data:", "blob:")) or problems.append(r.url))
            page.goto(url)
            try:
                page.wait_for_selector(READY)
            finally:
                assert not problems
            return page

        yield visit
    assert not problems


@pytest.fixture
def show(visit, tmp_path):
    def show(result):
        path = tmp_path / "report.html"
        path.write_bytes(render_report(result))
        return visit(path.as_uri())

    return show
