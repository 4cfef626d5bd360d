"""`wireproof diff`, on each kind of file."""

import hashlib
import json

import pytest

from support import SHARED, needs_shared, run
from wireproof import InputError, View, validate
from wireproof_plugins.builtin.surface.diff import diff_files, render
from wireproof_plugins.builtin.surface.sealmark import SealmarkTool


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def sketch(name, schema="{}", **fields):
    return {
        "name": name,
        "descriptionHash": sha(""),
        "descriptionLength": 0,
        "inputSchemaHash": sha(schema),
    } | fields


def sealmark(*tools, name="notes", server=(), **fields):
    described = {"name": name, "version": "1", "tools": [tool["name"] for tool in tools], "surface": tools}
    return {"server": described | dict(server), "packs": {}, "checks": []} | fields


def stored(**server):
    surface = {"format": "wireproof.surface/1", "servers": [{"name": "notes", "tools": []} | server]}
    return {"format": "wireproof.baseline/1", "accepted": [], "recorded": {"surface": surface}}


def graded(letter, verdict, status="graded"):
    packs = {"core": {"status": status, "grade": {"letter": letter}}}
    return sealmark(packs=packs, checks=[{"pack": "core", "id": "auth", "verdict": verdict}])


FALLBACK = " (baseline has no tool surface: names and annotations only)"
CASES = {
    "the three forms of a tool list": (
        [{"name": "a"}],
        {"result": {"tools": [{"name": "a"}]}},
        ["no change"],
    ),
    "a namesake": (
        [{"name": "a"}],
        [{"name": "a", "title": "x"}, {"name": "a"}],
        ["drift: tool added: a (2)"],
    ),
    "a rename": (
        [{"name": "getImage"}],
        [{"name": "get-image"}],
        [
            "note: tool getImage may have been renamed to get-image",
            "drift: tool removed: getImage",
            "drift: tool added: get-image",
        ],
    ),
    "names sort as in English": (
        [],
        [{"name": name} for name in ("B", "a1", "a_b", "a-b")],
        [f"drift: tool added: {name}" for name in ("a_b", "a-b", "a1", "B")],
    ),
    "names stay text": (
        [],
        [{"name": "a\x1b[2J\u202e\ud800\n b"}, {"name": "z" * 200}],
        ["drift: tool added: a\\u001b[2J\\u202e\\ud800 b", "drift: tool added: " + "z" * 120],
    ),
    "prompts and resources": (
        stored(prompts=[{"name": "p"}], resources=[{"uri": "a://b"}]),
        stored(prompts=[{"name": "p", "arguments": [{"name": "x", "required": True}]}], resources=[]),
        [
            "drift: server notes: resource removed: a://b",
            "drift: server notes, prompt p: required parameter added: x",
        ],
    ),
    "a tool list says nothing of prompts": (
        stored(prompts=[{"name": "p"}], instructions="Hi."),
        [],
        ["note: server notes: one version lists only tools, so nothing else was compared"],
    ),
    "a renamed server": (
        sealmark(),
        sealmark(name="memo", server={"version": "2"}),
        [
            "note: server memo: was named notes; compared as the same server",
            "drift: server memo: version 1 -> 2",
        ],
    ),
    "versions of different kinds": (
        sealmark(),
        sealmark(server={"resolved": {"serverInfoVersion": "2"}}),
        ["no change"],
    ),
    "several servers": (
        {"runs": [sealmark(name=name) for name in "abc"]},
        {"runs": [sealmark(name="d"), {"status": "failed", "server": "b"}, sealmark(name="a")]},
        [
            "note: server d: not in the baseline, so nothing was compared",
            "drift: server b: server failed, so it offers nothing",
            "drift: server c: server removed",
        ],
    ),
    "0.2.0": (
        sealmark(
            server={"tools": ["a"], "surface": None},
            classification=[{"tool": "a", "annotations": {"readOnlyHint": True}}],
        ),
        sealmark(*map(sketch, "abcdefghijkl")),
        [
            "note: server notes: a report has no tool surface: compared by names and annotations only",
            f"drift: server notes: tools added: b, c, d, e, f, g, h, i, j, k and 1 more{FALLBACK}",
            f"drift: server notes, tool a: annotations changed readOnlyHint true -> unset{FALLBACK}",
        ],
    ),
    "a hash is all there is": (
        sealmark(sketch("a", "1", params={"p": "unknown", "q": "string|null"})),
        sealmark(sketch("a", "2", params={"p": "string", "q": "null|string"})),
        [
            f"drift: server notes, tool a: input schema changed (sha {sha('1')[:8]} -> {sha('2')[:8]};"
            " no parameter added, removed or retyped)"
        ],
    ),
    "a hash may hide more": (
        sealmark(sketch("a", "1", params={"p": "integer"})),
        sealmark(sketch("a", "2", params={"p": "number"})),
        [
            "note: server notes: the schema of tool a may have changed in more ways than its hash shows",
            "drift: server notes, tool a: parameter p widened: type integer -> number",
        ],
    ),
    "Sealmark against ours": (
        sealmark(sketch("a", '{"type":"object"}')),
        [
            {
                "name": "a",
                "inputSchema": {"type": "object", "$schema": "http://json-schema.org/draft-07/schema#"},
            }
        ],
        ["note: server notes: one side is a Sealmark report, so only what it holds was compared"],
    ),
    "grades fall": (
        graded("A", "pass"),
        graded("C", "part"),
        [
            "regression: server notes: pack core A -> C",
            "regression: server notes: check core/auth pass -> part",
        ],
    ),
    "grades rise": (
        graded("F", "fail"),
        graded("B", "pass"),
        ["improved: server notes: pack core F -> B", "improved: server notes: check core/auth fail -> pass"],
    ),
    "a grade is lost": (
        graded("A", "pass"),
        graded(None, "na", "inconclusive"),
        [
            "regression: server notes: pack core graded -> inconclusive",
            "note: server notes: check core/auth pass -> na",
        ],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_lines(diff, case):
    before, after, lines = CASES[case]
    result = diff(before, after)
    assert lines_of(result) == lines
    validate(json.loads(json.dumps(result.diff.to_json())), "diff", case)
    both_sealmark = all("runs" in side or "checks" in side for side in (before, after))
    assert result.diff.format == ("sealmark.diff/1" if both_sealmark else "wireproof.diff/1")


def test_hashes_are_javascripts():
    schema = {"b": [1.0, 1e-7, 1e-5, 1e21, 2**53 + 1, -0.0], "10": "\ud800", "9": None, "\uffff": 1, "😀": 2}
    text = '{"9":null,"10":"\\ud800","b":[1,1e-7,0.00001,1e+21,9007199254740992,0],"😀":2,"\uffff":1}'
    assert SealmarkTool.of({"name": "a", "inputSchema": schema}).input_schema_hash == sha(text)


def report(*verdicts, capped=()):
    """A report with one outcome of the same check for each verdict."""
    shared = {
        "check": "c",
        "rule": "R-1",
        "pack": "p",
        "title": "",
        "level": "must",
        "severity": "low",
        "spec": "",
    }
    document = {"format": "wireproof.report/1", "coverage": {"complete": True, "capped": capped}}
    for verdict in verdicts:
        key = {"PASS": "confirmations", "INDETERMINATE": "unverified"}.get(verdict, "findings")
        outcome = {"id": verdict, "verdict": verdict, "operation": "GET /", "expected": "a", "observed": "b"}
        document.setdefault(key, []).append(shared | outcome)
    return document


ACCEPTED = {"format": "wireproof.baseline/1", "accepted": [{"id": "FAIL", "check": "c"}]}


@pytest.mark.parametrize(
    ("before", "after", "labels"),
    [
        (report("PASS"), report("FAIL"), ["regression"]),
        (report(), report("FAIL"), ["regression"]),
        (report("PASS"), report("WARN"), ["note"]),
        (report("FAIL"), report("FAIL", "PASS"), ["no change"]),
        (report("FAIL"), report("PASS"), ["improved"]),
        (report("FAIL"), report(), ["note"]),
        (report("FAIL"), report("INDETERMINATE"), ["note"]),
        (report("FAIL"), report("PASS", "INDETERMINATE"), ["note"]),
        (report("FAIL"), report("PASS", capped=["FAIL outcomes of R-1"]), ["note"]),
        (ACCEPTED, report("FAIL", "WARN"), ["no change"]),
        (ACCEPTED, report("PASS"), ["improved"]),
        (report("PASS"), ACCEPTED, ["regression"]),
    ],
)
def test_reports_of_other_packs(diff, before, after, labels):
    result = diff(before, after)
    assert [line.partition(":")[0] for line in lines_of(result)] == labels
    assert result.diff.failed == (labels == ["regression"])
    validate(result.diff.to_json(), "diff", "result")


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        ({"openapi": "3.1.0"}, "not a wireproof report or baseline"),
        ({"tools": {}}, "not a tools/list result"),
        ({"tools": [], "nextCursor": "2"}, "only one page"),
        ([{"name": 1}], "tool 0 of the list has no name"),
        ({"runs": [{"status": "failed", "server": "a"}]}, "holds no finished run"),
        ({"status": "failed", "server": "a"}, "holds no finished run"),
        (sealmark() | {"checks": [1]}, "not a usable Sealmark report"),
        ({"format": "wireproof.report/1"}, "not a usable wireproof report"),
        ({"format": "wireproof.report/2"}, "cannot compare files of the format wireproof.report/2"),
        (stored(tools=[{}]), "'name' is a required property"),
        (report("PASS"), "holds none"),
    ],
)
def test_unusable_input(diff, document, problem):
    with pytest.raises(InputError, match=problem):
        diff([], document)


@pytest.mark.parametrize(
    ("after", "flags", "status"),
    [
        ([{"name": "a", "outputSchema": {}}], [], 0),
        ([], [], 1),
        ([], ["--soft-fail"], 0),
        (None, ["--soft-fail"], 2),
    ],
)
def test_exit_status(saved, tmp_path, after, flags, status):
    (before := tmp_path / "before.json").write_text('[{"name": "a"}]\r\n', "utf-16")
    assert run("diff", before, saved("after.json", after), *flags).returncode == status


@needs_shared
@pytest.mark.parametrize("stems", [("sealmark", "sealmark"), ("sealmark", "tools"), ("tools", "sealmark")])
def test_sealmarks_own_result(engine, stems):
    samples = SHARED / "surface/samples"
    result = diff_files(engine, samples / f"{stems[0]}-before.json", samples / f"{stems[1]}-after.json")
    assert result.diff.to_json()["drift"] == json.loads((samples / "expected-diff.json").read_text())["drift"]


def lines_of(compared):
    """Without the headings."""
    lines = render(compared, View(verbose=True), show_text=False).splitlines()
    return [line for line in lines if line and not line[0].isdigit()]


def test_like_changes_share_a_line_under_their_class(diff):
    compared = diff([{"name": name} for name in "abcdex"], [{"name": "x", "title": "X"}])
    text = render(compared, View(), show_text=False).splitlines()
    assert text[:4] == [
        "5 breaking changes",
        "drift: tool removed, 5 times: a, b, c, d, e",
        "",
        "1 notable change",
    ]
    assert len(lines_of(compared)) == 6


def test_changed_text_is_shown_only_if_asked_and_escaped(diff):
    def tool(description, default):
        return [
            {
                "name": "t",
                "description": description,
                "inputSchema": {"properties": {"p": {"default": default}}},
            }
        ]

    compared = diff(tool("Old.", True), tool("New.\n\x1b[2J\U000e0041", False))
    assert "New." not in render(compared, View(), show_text=False)
    assert render(compared, View(), show_text=True).splitlines()[:5] == [
        "What a model reads about tool t (- before, + now):",
        '  - description: "Old."',
        '  + description: "New.\\n\\u001b[2J\\ue0041"',
        '  - p default: "true"',
        '  + p default: "false"',
    ]
