from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, MISSING, chromium
from benchmarks.service.stack import PATIENCE_SECONDS

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture
def lab(service, new_project):
    """Made in a thread, since Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(new_project, service).result()


@pytest.fixture
def visitor(service):
    """Makes clients that keep cookies and send an Origin, as a browser does. With a key, they sign in."""
    clients = []

    def make(key=None):
        client = httpx.Client(
            base_url=service.url, headers={"Origin": service.url}, timeout=PATIENCE_SECONDS, verify=False
        )  # plain HTTP, for which loading the certificates would only take time
        clients.append(client)
        assert key is None or client.post("/sign-in", data={"key": key}).status_code == 303
        return client

    yield make
    for client in clients:
        client.close()


@pytest.fixture(scope="module")
def trouble():
    """What pages have thrown, logged as errors, shown in a dialog or asked another host for."""
    return []


@pytest.fixture(scope="module")
def shared_tab(trouble):
    """One for all the tests, since a new one costs Chromium as much as a short test does."""
    if CHROMIUM is None:
        pytest.skip(MISSING)

    def logged(message):
        if message.type == "error" and "Failed to load resource" not in message.text:  # as a refusal logs
            trouble.append(message.text)

    with chromium() as browser, browser.new_context() as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("console", logged)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        own = ("http://127.0.0.1:", "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        yield page


@pytest.fixture
def tab(shared_tab, trouble):
    """A signed-out tab. The test fails if there is `trouble`, which includes a breach of the policy."""
    trouble.clear()
    shared_tab.set_viewport_size({"width": 800, "height": 600})
    yield shared_tab
    if shared_tab.url.startswith("http"):
        shared_tab.evaluate("sessionStorage.clear()")
    shared_tab.goto("about:blank")  # or a frame that is still loading would meet the sign-in page
    shared_tab.unroute_all()
    shared_tab.context.clear_cookies()
    assert trouble == []


@pytest.fixture
def page(tab, service, lab, visitor):
    """A tab that is signed in to `lab`. Its frames stay empty, because a report is slow to draw."""
    [(name, value)] = visitor(lab.key).cookies.items()
    tab.context.add_cookies([{"name": name, "value": value, "url": service.url}])
    tab.route("**/report", lambda route: route.fulfill(body=""))
    return tab
