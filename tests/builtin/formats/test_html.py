import json
import os
import shutil

import pytest

from shop import BAD_PRICE, SECRET
from wireproof import Site, load_document
from wireproof_plugins.builtin.formats.html.excerpts import excerpts

PRICE = "/components/schemas/Book/properties/price/type"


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
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda sent: sent.is_navigation_request() or events.append(sent.url))
        page.goto(file.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not events


def shown(page):
    return page.evaluate("""[...document.querySelectorAll(".card")].filter((card) => card.checkVisibility())
        .map((card) => `${card.dataset.kind} ${card.dataset.rule}`)""")


def test_filters(visit, mixed):
    page = visit(*mixed)
    assert page.inner_text("h1") == "FAIL"
    everything = shown(page)
    assert everything[:3] == ["fail RQ-005", "warn RS-008", "accepted RS-005"]
    page.get_by_label("Unverified").uncheck()
    assert shown(page) == everything[:3]
    page.get_by_label("Search").fill("UNTIL number")
    assert shown(page) == ["accepted RS-005"]
    page.get_by_label("Rule").select_option("RS-008")
    assert (shown(page), page.inner_text("output")) == ([], f"0 of {len(everything)}")
    page.get_by_text("Clear filters").click()
    assert shown(page) == everything


def test_a_link_opens_a_finding_beside_its_line_of_the_contract(visit, mixed):
    page = visit(*mixed, "#RS-005-6c5ff5739684")
    assert page.inner_text(".card:target mark").strip() == "price: {type: number}"


def test_the_map_shows_each_status_as_it_went(visit, mixed):
    page = visit(*mixed, java_script_enabled=False)
    assert page.locator("#map .name").all_inner_texts() == ["GET /books/{isbn}", "GET /books"]
    assert [cell.get_attribute("title") for cell in page.locator("#map .status").all()] == [
        "accepted",
        "pass",
    ]
    assert page.locator("#never li").all_inner_texts() == ["DELETE /books/{isbn}", "POST /orders"]
    assert page.is_visible(".card .observed")


def test_hostile_names_stay_text_even_without_the_content_policy(visit, hostile):
    page = visit(*hostile, bypass_csp=True, viewport={"width": 400, "height": 800})
    assert (page.locator("img, [onerror]").count(), page.locator("script").count()) == (0, 1)
    for part in (".card .expected", ".card.accepted dl", ".card pre", "#map", "#never", "#stale"):
        assert "<img src=x onerror=alert(1)>" in "".join(page.locator(part).all_text_contents())
    cards = shown(page)
    page.click("#map a")
    assert shown(page) == cards
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_large_report_folds_and_the_map_leads_to_its_findings(visit, mixed):
    shop, report = mixed
    many = [report["findings"][0] | {"id": f"RQ-005-{n:012}", "operation": f"GET /{n}"} for n in range(1_010)]
    page = visit(shop, report | {"findings": many + report["findings"][1:], "unverified": []})
    assert len(shown(page)) == 12
    assert "10 more are in the JSON report." in page.inner_text("#findings")
    page.click("#map a")
    assert shown(page) == ["warn RS-008", "accepted RS-005"]
    page.click("#reset")
    page.click("#more")
    assert len(shown(page)) == 1_002


def test_a_minified_contract_gives_a_short_outline(render, shop):
    contract = load_document(shop.folder / "openapi.yaml") | {"x-padding": "x" * 1_000_000}
    shop.write("openapi.yaml", contract)
    page = render("html", shop, shop.report([BAD_PRICE]))
    assert '<mark data-line="">type: &#34;number&#34;</mark>' in page
    assert len(page) < 30_000


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_contract_that_was_judged_is_quoted(shop, monkeypatch, ending):
    monkeypatch.chdir(shop.folder)
    text = (shop.folder / "openapi.yaml").read_text().replace("\n", ending)
    line = text[: text.index("price: {type")].count("\n") + 1
    shop.write("openapi.yaml", text)
    shop.write("edited.yaml", f"# one more line\n{text}")
    shop.write("notes.txt", SECRET)
    shop.write("other.har", json.dumps({"log": {"entries": [SECRET]}}))
    shop.write("traffic.log", json.dumps({"body": SECRET}))
    os.mkfifo("pipe")
    sites = [Site(name, PRICE, line) for name in ("openapi.yaml", "edited.yaml", "absent", "pipe")]
    sites += [Site("notes.txt", "", 1), Site("other.har", "/log/entries", 1), Site("traffic.log", "/body", 1)]
    ((site, lines),) = excerpts(sites, {"traffic.log"}).items()
    assert site == sites[0]
    assert [(each.number, each.text.strip()) for each in lines if each.is_site] == [
        (str(line), "price: {type: number}")
    ]
