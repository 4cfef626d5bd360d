"""The page of a report on several APIs, as the owner of one reads it."""

from builders import answering, entry, judge
from wireproof_plugins.lib.run.api_reports import join_apis


def test_choosing_an_api_leaves_only_its_part_of_the_page(visit, shop):
    reports = {
        name: judge(answering({"type": kind}), entry(answer=True))
        for name, kind in {"billing": "string", "orders": "integer"}.items()
    }
    page = visit(shop, join_apis(reports).to_json())

    def shown():
        return [part.get_attribute("data-api") for part in page.locator("[data-api]:visible").all()]

    assert set(shown()) == set(reports)
    page.click("a[data-choose=orders]")
    assert shown() == ["orders"] * 3  # its row of the summary, its causes and its coverage
    page.click("a[data-choose=orders]")
    page.click("#coverage-billing a[data-operation]")
    assert (set(shown()), page.inner_text("output")) == ({"billing"}, "Showing 1 of 2")
