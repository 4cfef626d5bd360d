"""Filters, links, Back and the keyboard."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
BOOK = "GET /books/{isbn}"


@pytest.fixture(scope="module")
def long(mixed):
    """The mixed report, with 60 more causes of its first kind."""
    shop, report = mixed
    first = report["findings"][0]
    many = [first | {"id": f"f{n}", "cause": f"c{n}", "operation": f"GET /{n}"} for n in range(60)]
    return shop, report | {"findings": many + report["findings"]}


def shown(page):
    return page.evaluate("""[...document.querySelectorAll(".card")].filter((card) => card.checkVisibility())
        .map((card) => `${card.parentElement.dataset.verdict} ${card.dataset.rule}`)""")


def chips(page):
    return [text.strip() for text in page.locator("#filters label").all_inner_texts()]


def is_in_the_clear(page, selector):
    """Whether it is on screen, and not under the sticky bar."""
    box, bar = page.locator(selector).first.bounding_box(), page.locator("#filters").bounding_box()
    return (
        max(bar["y"] + bar["height"], 0) - 1 <= box["y"] <= page.viewport_size["height"] - box["height"] + 1
    )


def test_filters_combine_and_the_counts_follow(visit, mixed):
    page = visit(*mixed)
    everything, unverified = shown(page), len(mixed[1]["unverified"])
    assert chips(page) == ["Failed 1", "Accepted 1", "Warnings 1", f"Indeterminate {unverified}"]
    page.get_by_label("Rule").select_option("RS-005")
    assert chips(page) == ["Failed 0", "Accepted 1", "Warnings 0", "Indeterminate 1"]
    page.get_by_role("link", name="Show 2").click()
    assert shown(page) == ["accepted RS-005", "unverified RS-005"]
    assert [page.get_by_label(name).input_value() for name in ("Rule", "Operation")] == ["RS-005", BOOK]
    page.get_by_label("Indeterminate").uncheck()
    page.get_by_label("Search").fill("UNTIL number")
    assert shown(page) == ["accepted RS-005"]
    page.get_by_label("Operation").select_option("")
    page.get_by_label("Rule").select_option("RS-008")
    assert (shown(page), page.inner_text("output")) == ([], f"Showing 0 of {3 + unverified}")
    page.get_by_text("Clear filters").click()
    assert shown(page) == everything


def test_a_cause_lists_only_its_findings_that_match(visit, long):
    shop, report = long
    findings = [found | {"cause": "one"} for found in report["findings"][:60]]
    page = visit(shop, report | {"findings": findings}, "#operation=GET+/7")
    assert (page.inner_text(".matches"), page.locator(".card li:visible").count()) == ("1 of 60", 1)


def test_the_url_holds_the_filters_through_back_forward_and_reload(visit, mixed):
    page = visit(*mixed)
    everything = shown(page)
    page.get_by_label("Indeterminate").uncheck()
    page.get_by_label("Search").press_sequentially("stock")
    page.reload()
    assert (shown(page), page.get_by_label("Search").input_value()) == (["warn RS-008"], "stock")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("")
    assert shown(page) == everything[:3]
    page.go_back()
    expect(page.get_by_label("Indeterminate")).to_be_checked()
    assert shown(page) == everything
    page.go_forward()
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Indeterminate")).not_to_be_checked()
    assert shown(page) == everything[:3]


def test_back_returns_to_the_row_of_the_map(visit, long):
    page = visit(*long, viewport={"width": 1000, "height": 400})
    page.click("#map a")
    expect(page.locator("#map a")).not_to_be_in_viewport()
    page.go_back()
    expect(page.get_by_label("Operation")).to_have_value("")
    expect(page.locator("#map a")).to_be_in_viewport()


@pytest.mark.parametrize("fragment", ["#rule=gone&operation=gone", "#gone", "#%E0%A4%A", "#at="])
def test_a_link_from_another_run_shows_everything(visit, mixed, fragment):
    page = visit(*mixed, fragment)
    assert (page.inner_text("output"), shown(page)[0]) == ("No filter", "fail RQ-005")


@pytest.mark.parametrize("scripts", [True, False])
def test_a_link_opens_a_finding_beside_its_line_of_the_contract(visit, mixed, scripts):
    page = visit(*mixed, "#RS-005-6c5ff5739684", java_script_enabled=scripts)
    assert page.inner_text(".accepted .card[open] mark").strip() == "price: {type: number}"


@pytest.mark.parametrize(("name", "target"), [("f40", "#f40"), ("c40", "#c40 summary")])
def test_a_link_reaches_what_is_folded_or_filtered_away(visit, long, name, target):
    assert is_in_the_clear(visit(*long, f"#{name}"), target)
    page = visit(*long, "#rule=RS-008")
    page.evaluate(f"location.hash = 'rule=RS-008&at={name}'")
    expect(page.locator(target)).to_be_focused()
    assert is_in_the_clear(page, target) and page.url.endswith(f"#{name}")


def test_links_keep_the_filters(visit, long):
    page = visit(*long, "#rule=RQ-005")
    page.click("#summary a")
    assert len(shown(page)) == 61 and is_in_the_clear(page, "#kind-1 h3")
    page.click(".card[open] li a")
    assert page.url.endswith("#rule=RQ-005&at=f0")


def test_filtering_far_down_the_list_brings_the_results_into_view(visit, long):
    page = visit(*long, "#c55")
    page.get_by_label("Rule").select_option("RS-008")
    assert is_in_the_clear(page, ".warn .card summary")


def test_tab_goes_on_through_the_cards_that_were_added_and_none_is_covered(visit, long):
    page = visit(*long)
    page.focus("#c4 summary")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#c5 summary")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#c6 summary")).to_be_focused()
    page.evaluate("location.hash = 'c30'")
    expect(page.locator("#c30 summary")).to_be_focused()
    for number in (29, 28, 27):
        page.keyboard.press("Shift+Tab")
        expect(page.locator(f"#c{number} summary")).to_be_focused()
        assert is_in_the_clear(page, ":focus")


def test_a_search_has_the_severity_and_not_the_name_of_the_contract(visit, mixed):
    page = visit(*mixed)
    page.get_by_label("Search").fill(page.locator(".file").first.text_content())
    assert shown(page) == []
    page.get_by_label("Search").fill("medium")
    assert 0 < len(shown(page)) == page.locator(".card .severity.medium").count()


def test_a_walk_through_a_list_is_one_step_of_history(visit, long):
    page = visit(*long)
    page.get_by_label("Operation").focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    assert "operation=" in page.url
    page.go_back()
    expect(page.get_by_label("Operation")).to_have_value("")


def test_a_link_to_an_id_that_is_gone_says_so(visit, mixed):
    expect(visit(*mixed, "#RS-005-gone").locator("#notice")).to_contain_text("no RS-005-gone")
    expect(visit(*mixed, "#findings").locator("#notice")).to_be_hidden()


def test_a_shared_cause_is_found_and_named_by_the_chosen_operation(visit, mixed):
    shop, report = mixed
    first, names = report["findings"][0], ["GET /1", "GET /2", "GET /3"]
    apart = [first | {"id": name, "operation": name, "contract": None} for name in names]
    shared = {"id": "s", "cause": "s", "operation": "Book", "brief": "is gone, in GET /1 and 2 more"}
    page = visit(shop, report | {"findings": [*apart, first | shared | {"facts": {"operations": names}}]})
    page.get_by_label("Operation").select_option("GET /3")
    headings = page.locator(".card:visible .what").all_inner_texts()
    assert [("GET /3" in text, "more" in text) for text in headings] == [(True, False)] * 2


def test_a_printed_page_names_its_filter(visit, mixed):
    page = visit(*mixed, "#rule=RS-005")
    expect(page.locator("#printed-filter")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator("#printed-filter:visible")).to_contain_text("rule: RS-005")


def test_all_unexercised_operations_open_at_once(visit, mixed):
    shop, report = mixed
    never = {"never_exercised": [f"GET /{number}" for number in range(30)]}
    coverage = report["coverage"] | {"operations": report["coverage"]["operations"] | never}
    page = visit(shop, report | {"coverage": coverage})
    page.get_by_text("Open all").click()
    assert page.locator(".never li:visible").count() == 30


def test_an_undecided_check_has_a_next_step(visit, mixed):
    steps = visit(*mixed).locator(".unverified .step").all_text_contents()
    assert steps and all("wireproof record" in step for step in steps)
