"""No gate passes on traffic of which nothing was judged, and a report says what was left out."""

import shlex

import pytest

from shop import BAD_PRICE, GOOD, GOOD_LIST, answer
from wireproof import InputError
from wireproof_plugins.api import audit, drift

COMMANDS = [
    "drift openapi.yaml t.har --soft-fail --write-baseline known.json",
    "analyze openapi.yaml t.har",
    "audit t.har",
    "breaking openapi.yaml openapi.yaml t.har",
    "fix openapi.yaml t.har",
    "regress openapi.yaml t.har",
    "save openapi.yaml t.har --project-id shop",
]


def moved(entry, server):
    url = entry["request"]["url"].replace("https://api.bookshop.example/v1", server)
    return entry | {"request": entry["request"] | {"url": url}}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([], "expected entries in t.har: none"),
        (["scrap"], "expected a readable entry in t.har"),
        ([answer("/books", None, 101)], "1 exchange ignored (1 WebSocket)"),
    ],
)
def test_traffic_with_nothing_to_judge_is_unusable(shop, command, entries, cause):
    shop.write("t.har", {"log": {"entries": entries}})
    result = shop.run(*command.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert f"nothing could be checked: {cause}" in result.stderr
    assert not (shop.folder / "known.json").exists()


def test_the_functions_refuse_it_too(shop):
    shop.write("t.har", {"log": {"entries": []}})
    with pytest.raises(InputError, match="nothing could be checked"):
        drift(shop.folder / "openapi.yaml", shop.folder / "t.har")
    with pytest.raises(InputError, match="nothing could be checked"):
        audit(shop.folder / "t.har")


def test_a_run_in_which_no_rule_applies_passes_no_gate(shop):
    shop.write("t.har", {"log": {"entries": [GOOD]}})
    result = shop.run("audit", "t.har", "--pack", "cors")
    assert (result.returncode, "no rule of cors applies" in result.stderr) == (2, True)


@pytest.mark.parametrize("server", ["http://localhost:8000/v1", "http://localhost:8000"])
def test_ignored_origins_are_named_with_flags_that_judge_them(shop, server):
    font = moved(answer("/serif.woff2", {}), "https://fonts.example")
    entries = [GOOD_LIST, font, *[moved(BAD_PRICE, server)] * 2]
    text = " ".join(shop.drift(entries).stdout.split())
    assert "http://localhost:8000 (2), https://fonts.example (1)" in text
    flags = f"--server {server} --server https://api.bookshop.example/v1"
    assert f"add {flags} " in text
    report = shop.report(entries, *shlex.split(flags))
    assert (report["verdict"], report["coverage"]["other_origins"]) == ("FAIL", {"https://fonts.example": 1})
    assert "suggested_servers" not in report["coverage"]
