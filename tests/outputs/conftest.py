import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

import numpy as np
import pandas as pd
import pytest

import mvcars
from benchmarks.browser import CHROMIUM, MISSING, READY, chromium
from mvcars import simulate
from mvcars.outputs.report import CONTENT_SECURITY_POLICY, render_report

DESKTOP = {"width": 1200, "height": 900}


@pytest.fixture(scope="session")
def study():
    return simulate.example()


@pytest.fixture(scope="session")
def result(study):
    return mvcars.analyze(**study.arguments)


@pytest.fixture(scope="session")
def factorial():
    """Genotype by drug in two plexes, with RNA and gene sets, and a comparison of every kind."""
    rng, features = np.random.default_rng(0), pd.Index([f"G{n:03}" for n in range(400)])
    sheet = pd.DataFrame(
        product(["WT", "KO"], ["none", "drug"], ["a", "b"], range(2)),
        columns=["genotype", "drug", "plex", "replicate"],
        index=[f"S{n:02}" for n in range(16)],
    ).assign(age=rng.permutation(16) * 100)
    knocked, drugged = (sheet["genotype"] == "KO").to_numpy(), (sheet["drug"] == "drug").to_numpy()
    shared = rng.normal(20, 2, (400, 1)) + rng.normal(0, 0.2, (400, 16))
    shared[:40] += 2 * knocked
    shared[30:60] -= 2 * drugged
    primary = (
        shared + rng.normal(0, 0.2, (400, 16)) + rng.normal(size=(400, 1)) * (sheet["plex"] == "b").to_numpy()
    )
    primary[60:80] += 3 * (knocked & drugged)
    primary[80:100] += 0.002 * sheet["age"].to_numpy()
    sets = {f"set {n}": list(features[20 * n : 20 * n + 20]) for n in range(20)}
    return mvcars.analyze(
        pd.DataFrame(primary, features, sheet.index),
        sheet,
        pd.DataFrame(shared + rng.normal(0, 0.2, (400, 16)), features, sheet.index),
        gene_sets=sets | {"<b>again</b>": list(features[:19])},
        condition=["genotype", "drug"],
        comparisons=["KO:none - WT:none", "WT:drug - WT:none", "any", "interaction"],
        slope="age",
        batch="plex",
    )


# Playwright keeps an event loop running while it is open, which other modules' tests must not find.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip(MISSING)
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def problems():
    """What pages have logged, thrown, shown in a dialog or asked the network for."""
    return []


@pytest.fixture(scope="module")
def visit(browser, problems):
    @contextmanager
    def visit(url):
        with browser.new_page(viewport=DESKTOP) as page:
            page.on("pageerror", lambda error: problems.append(error.stack))
            page.on("console", lambda message: problems.append(message.text))
            page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda r: r.url.startswith((url, "data:", "blob:")) or problems.append(r.url))
            page.set_default_timeout(120_000)  # a busy machine draws slowly
            page.goto(url)
            page.wait_for_selector(READY)
            yield page

    return visit


@pytest.fixture
def show(visit, tmp_path, problems):
    """Opens a result's report as a file."""
    with ExitStack() as pages:

        def show(result):
            path = tmp_path / "report.html"
            path.write_bytes(render_report(result))
            return pages.enter_context(visit(path.as_uri()))

        yield show
    found, problems[:] = problems[:], []
    assert found == []


@pytest.fixture(scope="module")
def served(visit, result):
    """The result's report, served under its policy. Tests share the page, as Plotly is slow to start."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *line):
            pass

        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Security-Policy", CONTENT_SECURITY_POLICY)
            self.end_headers()
            self.wfile.write(render_report(result))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        with visit(f"http://127.0.0.1:{server.server_port}/") as page:
            yield page
        server.shutdown()


@pytest.fixture
def report(served, problems):
    """The shared page, as it was when it opened. A test fails if the page logs or requests anything."""
    yield served
    served.set_viewport_size(DESKTOP)
    served.evaluate("document.querySelector('#saving').close(); location.hash = ''")
    served.wait_for_selector(READY)
    found, problems[:] = problems[:], []
    assert found == []
