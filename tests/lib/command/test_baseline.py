from pathlib import Path

import pytest
from msgspec.structs import replace

from shop import BAD_LIST, BAD_PRICE, BAD_TITLE, DROPPED, EXTRA, GOOD, GOOD_LIST, ONE, answer
from support import ROOT, run, run_json
from wireproof import InputError, Report, View, load_document, validate
from wireproof_plugins.api import Config, Delivery, drift
from wireproof_plugins.lib.command.baseline import Accepted, Baseline

SAMPLES = Path(__file__).parent / "samples"
BOOKSHOP = ROOT / "docs/examples/bookshop"


def test_the_file_is_sorted_and_the_same_in_any_order(shop):
    entries = shop.accept([BAD_TITLE, BAD_PRICE, BAD_LIST])
    first = (shop.folder / "known.json").read_bytes()
    assert [entry["operation"] for entry in entries] == ["GET /books", *["GET /books/{isbn}"] * 2]
    (shop.folder / "known.json").write_text("")  # as `mktemp` leaves it
    shop.accept([BAD_LIST, BAD_PRICE, BAD_TITLE])
    assert (shop.folder / "known.json").read_bytes() == first


@pytest.mark.parametrize(
    ("entries", "is_stale"),
    [
        ([GOOD], True),
        ([BAD_TITLE], True),
        ([GOOD_LIST], False),
        ([GOOD, DROPPED], False),
        ([BAD_PRICE], False),
    ],
    ids=["fixed", "another fault", "not exercised", "in doubt", "still there"],
)
def test_an_entry_is_stale_only_if_its_check_was_decided_again(shop, entries, is_stale):
    text = shop.drift(entries, "--baseline", SAMPLES / "baseline.json").stdout
    listed = "now fixed. Write the baseline again to update it\n  RS-005 GET /books/{isbn}: expected"
    assert (listed in text) == is_stale


def test_a_rewrite_keeps_reasons_until_the_finding_is_fixed(shop):
    def reasons(entries):
        return {entry["expected"]: entry["reason"] for entry in shop.accept(entries)}

    shop.accept([BAD_PRICE], reason="until v2")
    assert reasons([BAD_PRICE, BAD_TITLE]) == {"number at /price": "until v2", "string at /title": ""}
    assert reasons([GOOD_LIST]) == {"number at /price": "until v2", "string at /title": ""}
    assert reasons([GOOD]) == {}


def edit_paths(shop, edit):
    contract = load_document(shop.folder / "openapi.yaml")
    edit(contract["paths"])
    shop.write("openapi.yaml", contract)


def declare_reviews(paths):
    paths["/books/{isbn}/reviews"] = {"get": {"responses": {"200": {"description": "ok"}}}}


def declare_5xx(paths):
    paths["/books"]["get"]["responses"]["5XX"] = {"description": "down"}


def declare_debug(paths):
    paths["/books"]["get"].setdefault("parameters", []).append({"name": "debug", "in": "query"})


@pytest.mark.parametrize(
    ("failing", "mend"),
    [
        (answer(f"{ONE}/reviews", []), declare_reviews),
        (answer("/books", {}, 503), declare_5xx),
        (answer("/books?debug=1", []), declare_debug),
        (BAD_PRICE, lambda paths: paths.pop("/books/{isbn}")),
    ],
    ids=["a path", "a status", "a query parameter", "an operation that leaves"],
)
def test_an_entry_that_did_not_occur_stays_until_the_contract_settles_it(shop, failing, mend):
    [entry] = shop.accept([failing, GOOD_LIST])
    result = shop.drift([GOOD_LIST], "--write-baseline", "known.json")
    assert shop.read("known.json")["accepted"] == [entry]
    assert "kept 1 item that this run neither found nor showed to be fixed" in result.stderr
    edit_paths(shop, mend)
    assert shop.accept([GOOD_LIST]) == []


def test_a_run_that_could_have_missed_an_entry_keeps_it(shop):
    entries = shop.accept([BAD_PRICE])
    assert shop.accept([GOOD, DROPPED]) == entries
    assert shop.accept([GOOD, "not an entry"]) == entries
    assert shop.accept([GOOD], "--pack", "request-drift") == entries


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_shards_that_run_at_once_lose_no_entry_and_no_reason(shop, engine, order):
    entries, shards = shop.accept([BAD_PRICE], reason="until v2"), []
    for calls in ([BAD_PRICE], [GOOD]):
        shop.write("shard.har", {"log": {"entries": calls}})
        delivery = Delivery.configured(Config(engine), write_baseline=shop.folder / "known.json")
        shards.append((delivery, drift(shop.folder / "openapi.yaml", shop.folder / "shard.har")))
    for delivery, report in (shards[index] for index in order):
        delivery.gated(report)
    assert shop.read("known.json")["accepted"] == entries


def test_a_former_id_accepts_every_finding_that_it_stood_for(shop):
    report = Report.from_json(shop.report([BAD_PRICE, BAD_TITLE]))
    report = report.with_outcomes(replace(found, former_ids=("old",)) for found in report.failures)
    renamed = Baseline(accepted=(Accepted(id="old", reason="known"),)).renamed_for(report)
    assert renamed.reasons == {found.id: "known" for found in report.failures}
    assert len(renamed.accepted) == 2


def test_the_entry_of_a_tool_goes_with_the_tool(shop):
    def accepted(*names):
        tools = [
            {"name": name, "description": "a\u200bb", "inputSchema": {"type": "object"}} for name in names
        ]
        shop.write("tools.json", {"tools": tools})
        shop.run("surface", "--tools", "tools.json", "--strict", "--write-baseline", "known.json")
        return {entry["operation"] for entry in shop.read("known.json")["accepted"]}

    both, one = accepted("find", "lend"), accepted("find")
    assert (len(both), len(one), one < both) == (2, 1, True)


def test_a_new_file_takes_the_reasons_of_the_baseline_that_still_gates_the_run(shop):
    flags = "--baseline", SAMPLES / "baseline.json", "--write-baseline", "new.json"
    assert shop.drift([BAD_PRICE, BAD_TITLE], *flags).returncode == 1
    assert {entry["reason"] for entry in shop.read("new.json")["accepted"]} == {
        "Prices are strings until v2",
        "",
    }


def test_one_file_serves_several_commands(shop):
    entries = shop.accept([BAD_PRICE])
    shop.write("tools.json", {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]})
    for name, contents in (("new.json", ""), ("known.json", " and accepts 1 finding")):
        result = shop.run("surface", "--tools", "tools.json", "--write-baseline", name)
        assert result.returncode == 0
        assert result.stderr == f"wireproof: wrote {name}, which records the surface{contents}\n"
    assert shop.read("known.json")["accepted"] == entries
    shop.accept([GOOD])
    assert "surface" in shop.read("known.json")["recorded"]


def test_a_rewrite_from_a_replay_keeps_what_the_suite_already_knew(shop):
    entries = shop.accept([BAD_PRICE], reason="until v2")
    shop.drift([BAD_PRICE], "-o", "suite.json", command="regress")
    result = shop.run("replay", "suite.json", "--contract", "openapi.yaml", "--write-baseline", "known.json")
    assert (result.returncode, shop.read("known.json")["accepted"]) == (0, entries)


def test_warnings_are_accepted_by_a_strict_run_and_stay_so(shop):
    assert [entry["rule"] for entry in shop.accept([EXTRA], "--strict")] == ["RS-008"]
    assert [entry["rule"] for entry in shop.accept([EXTRA])] == ["RS-008"]
    assert shop.drift([EXTRA], "--strict", "--baseline", "known.json").returncode == 0


def test_a_file_that_is_no_baseline_is_not_overwritten(shop):
    result = shop.drift([BAD_PRICE], "--write-baseline", "openapi.yaml")
    assert result.returncode == 2
    assert (shop.folder / "openapi.yaml").read_bytes() == (BOOKSHOP / "openapi.yaml").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-20], "not valid JSON"),
        (lambda text: "", "not a wireproof baseline"),
        (lambda text: text.replace("baseline/1", "baseline/2"), "upgrade wireproof"),
        (lambda text: text.replace('"reason"', '"reasons"'), "did you mean 'reason'"),
    ],
)
def test_loading_fails_closed(tmp_path, spoil, message):
    (tmp_path / "known.json").write_text(spoil((SAMPLES / "baseline.json").read_text()))
    with pytest.raises(InputError, match=message):
        Baseline.load(tmp_path / "known.json")


# The samples are files that users have. Add new ones, and never edit these.


def test_the_sample_baseline_and_config_still_make_the_gate_green():
    files = BOOKSHOP / "openapi.yaml", BOOKSHOP / "traffic.har"
    assert run("drift", *files).returncode == 1
    gate = run_json("drift", *files, "--config", SAMPLES / "wireproof.yaml")["gate"]
    assert not gate["tripped"]
    assert [each["name"] for each in gate["gates"]] == ["regressions", "min-coverage"]
    assert gate["reasons"] == {"RS-005-6c5ff5739684": "Prices are strings until v2"}


def test_the_sample_surface_still_tells_drift_from_none(shop):
    flags = "--tools", "tools.json", "--baseline", SAMPLES / "baseline-surface.json", "--fail-on", "drift"
    tools = (SAMPLES / "tools.json").read_text()
    for text, status in ((tools, 0), (tools.replace('"title"', '"name"'), 1)):
        shop.write("tools.json", text)
        assert shop.run("surface", *flags).returncode == status


@pytest.mark.parametrize("name", ["text", "json", "sarif", "junit", "markdown", "html"])
def test_the_sample_report_still_opens(engine, name):
    document = load_document(SAMPLES / "report.json")
    validate(document, "report", "the sample")
    assert "Prices are strings until v2" in engine.formats[name](Report.from_json(document), View())
