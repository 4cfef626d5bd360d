import json
import os
import re
from functools import partial

import pytest
import yaml

from shop import BAD_PRICE, BOOK, ONE, SECRET, answer
from wireproof import Site, load_document
from wireproof_plugins.builtin.formats.html.excerpts import Quote, excerpts

PRICE = "/components/schemas/Book/properties/price/type"
LAYOUTS = {
    "block": yaml.safe_dump,
    "one long line": partial(yaml.safe_dump, default_flow_style=None, width=10_000),
    "wrapped": partial(yaml.safe_dump, default_flow_style=None, width=150),
    "indented JSON": partial(json.dumps, indent=2),
    "minified": json.dumps,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("missing", ["field_00", "field_04", "field_21", "field_29"])
def test_a_long_required_list_shows_the_missing_name(render, shop, layout, missing):
    contract, names = load_document(shop.folder / "openapi.yaml"), [f"field_{n:02}" for n in range(30)]
    contract["components"]["schemas"]["Book"]["required"] = names
    shop.write("openapi.yaml", LAYOUTS[layout](contract))
    report = shop.report([answer(ONE, BOOK | dict.fromkeys(set(names) - {missing}, 1))])
    page = render("html", shop, report | {"findings": report["findings"][:1]})
    (excerpt,) = re.findall("<pre>(.*?)</pre>", page)
    (marked,) = re.findall("<mark.*?>(.*?)</mark>", excerpt)
    assert missing in marked and "required" in excerpt


def test_a_minified_contract_gives_a_short_outline(render, shop):
    contract = load_document(shop.folder / "openapi.yaml") | {"x-padding": "x" * 1_000_000}
    shop.write("openapi.yaml", contract)
    page = render("html", shop, shop.report([BAD_PRICE]))
    assert '<mark data-line="">type: &#34;number&#34;</mark>' in page
    assert len(page) < 40_000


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
    ((quote, lines),) = excerpts(list(map(Quote, sites)), {"traffic.log"}).items()
    assert quote.site == sites[0]
    assert [(each.number, each.text.strip()) for each in lines if each.is_site] == [
        (str(line), "price: {type: number}")
    ]
