"""What the page says. `test_navigation.py` has what it does."""

import pytest

from shop import BAD_LIST, BAD_PRICE, DROPPED, EXTRA, GOOD_LIST

PHONE = {"width": 360, "height": 700}


def states(page):
    return page.locator(".group .badge").all_text_contents()


def test_it_leads_with_kinds_and_then_causes_without_scripts(visit, shop):
    page = visit(shop, shop.report([BAD_PRICE, BAD_LIST, EXTRA]), java_script_enabled=False)
    assert [" ".join(row.split()) for row in page.locator("#summary tbody tr").all_inner_texts()] == [
        "FAIL medium Response body breaks the contract RS-005 1 2 server or contract",
        "WARN low Undocumented property returned RS-008 1 1 contract or server",
    ]
    price, stock = (" ".join(text.split()) for text in page.locator(".card summary").all_inner_texts())
    assert price.startswith("medium Book.price") and "in 2 operations line" in price
    assert stock.startswith("low Book.stock")
    assert page.is_visible(".card .observed") and not page.is_visible("#filters")


def test_what_explains_the_verdict_stands_above_warnings(visit, shop, mixed):
    assert states(visit(*mixed))[:3] == ["fail", "accepted", "warn"]
    page = visit(shop, shop.report([EXTRA, DROPPED]))
    assert (page.inner_text("h1"), states(page)[:2]) == ("INDETERMINATE", ["indeterminate", "warn"])
    assert "not recorded" in page.inner_text(".card[open]")


@pytest.mark.parametrize(
    ("entry", "state"), [(BAD_PRICE, "failed"), (EXTRA, "warned"), (DROPPED, "indeterminate")]
)
def test_the_map_shows_each_status_as_it_went(visit, shop, entry, state):
    report = shop.report([entry, GOOD_LIST])
    for outcome in report["findings"] + report["unverified"]:
        outcome["about"] = "in other words"
    page = visit(shop, report, java_script_enabled=False)
    assert page.locator("#map .name").all_inner_texts() == ["GET /books/{isbn}", "GET /books"]
    for part in ("#map .dot", "#map .status"):
        assert [each.get_attribute("title") for each in page.locator(part).all()] == [state, "no finding"]
    assert page.locator("#never li").all_inner_texts() == ["DELETE /books/{isbn}", "POST /orders"]


def test_a_status_never_observed_is_coverage_until_it_fails(visit, shop):
    contract = (shop.folder / "openapi.yaml").read_text()
    shop.write(
        "openapi.yaml", contract.replace("responses:\n", 'responses:\n        "418": {description: Tea}\n', 1)
    )
    report = shop.report([GOOD_LIST])
    page = visit(shop, report, f"#{report['findings'][0]['id']}")
    assert (states(page), page.get_attribute(".dot", "title")) == ([], "no finding")
    assert page.inner_text(".unreached .linked") == "GET /books status 418"
    page = visit(shop, shop.report([GOOD_LIST], "--strict"))
    assert (states(page), page.get_attribute(".dot", "title")) == (["fail"], "failed")


def test_a_rule_that_held_in_places_says_where_it_did_not(visit, shop):
    page = visit(shop, shop.report([BAD_PRICE, DROPPED, GOOD_LIST]))
    cells = page.locator("#confirmed tr", has_text="RS-005").locator("td").all_text_contents()
    assert cells[2:] == ["1", "1 finding, 1 indeterminate"]


def test_a_narrowed_page_calls_nothing_clean(visit, shop):
    page = visit(shop, shop.report([BAD_PRICE], "--only", "RS-003"))
    assert "still count 1 other finding" in page.inner_text("header")
    assert page.inner_text(".empty") == "No finding is among those selected."
    assert not page.locator("#map").count()


def test_every_finding_of_a_large_report_is_counted_and_listed(visit, mixed):
    shop, report = mixed
    first = report["findings"][0]
    many = [first | {"id": f"f{n}", "cause": f"c{n % 20}", "operation": f"GET /{n}"} for n in range(1_010)]
    page = visit(shop, report | {"findings": many, "unverified": []}, "#text=f1009")
    assert page.inner_text("output") == "Showing 1 of 1,010"
    page.click("#clear")
    assert page.inner_text(".counts").startswith("1,010 failed (20 causes)")
    assert page.inner_text("#filters label").strip() == "Failed 1,010"


def test_hostile_names_stay_text_even_without_the_content_policy(visit, hostile):
    page = visit(*hostile, bypass_csp=True, viewport=PHONE)
    assert (page.locator("img, [onerror]").count(), page.locator("script").count()) == (0, 1)
    for part in (
        ".what",
        ".expected",
        ".accepted .reason",
        ".card pre",
        "#map",
        "#never",
        "#stale",
    ):
        assert "<img src=x onerror=alert(1)>" in "".join(page.locator(part).all_text_contents())
    count = page.inner_text("#map a").split()[1]
    page.click("#map a")
    page.reload()
    assert page.inner_text("output") == f"Showing {count} of {count}"
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_on_a_phone_an_operation_stands_beside_its_link(visit, mixed):
    page = visit(*mixed, viewport=PHONE)
    name, link = (page.locator(part).first.bounding_box() for part in ("#map .name", "#map a"))
    assert 0 <= name["x"] < link["x"] <= PHONE["width"] - link["width"]
    assert abs(name["y"] - link["y"]) < link["height"]
    assert page.evaluate(
        "[...document.querySelectorAll('.sheet')].every((it) => it.scrollWidth <= it.clientWidth)"
    )
