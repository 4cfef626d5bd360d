import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on PATH")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def visit(browser, render, tmp_path):
    """Opens a report. The page must then load nothing, log nothing and raise no dialog."""
    pages, events = [], []

    def open_page(shop, report, fragment="", **settings):
        (file := tmp_path / "report.html").write_text(render("html", shop, report), "utf-8")
        pages.append(page := browser.new_page(**settings))
        page.set_default_timeout(10_000)
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda sent: sent.is_navigation_request() or events.append(sent.url))
        page.goto(file.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not events
