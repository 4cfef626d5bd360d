"""Seeded properties of the whole pipeline."""

import json
from copy import deepcopy

import jsonschema
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import DATA, ENGINE, answering, entry, gist, judge, ref
from wireproof import InputError, View, load_document
from wireproof_plugins.api import drift

SHOP = json.loads((DATA / "shop/openapi.json").read_bytes())
ENTRIES = json.loads((DATA / "shop/drifted.proxy.har").read_bytes())["log"]["entries"]
CASES = sorted((DATA / "cases").iterdir())

NAMES = st.sampled_from("abc")
SCALARS = st.none() | st.booleans() | st.integers(-2, 5) | st.sampled_from([0.5, 2.0, "", "a", "ab"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=6
)
TYPES = st.sampled_from(["null", "boolean", "integer", "number", "string", "array", "object"])
COUNTS = st.integers(0, 2)
# Patterns, formats and fractional multiples are left out: there `jsonschema` is known to be wrong.
ASSERTIONS = {
    "type": TYPES | st.lists(TYPES, min_size=1, max_size=3, unique=True),
    "enum": st.lists(SCALARS, min_size=1, max_size=3),
    "const": SCALARS,
    "multipleOf": st.integers(1, 3),
    "required": st.lists(NAMES, max_size=2, unique=True),
    "uniqueItems": st.booleans(),
    "dependentRequired": st.dictionaries(NAMES, st.lists(NAMES, max_size=1), max_size=1),
    **dict.fromkeys(
        ["minimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxProperties"], COUNTS
    ),
}


def keywords(choices):
    return st.lists(st.sampled_from(sorted(choices)), min_size=1, max_size=3, unique=True).flatmap(
        lambda chosen: st.fixed_dictionaries({key: choices[key] for key in chosen})
    )


def applying(inner):
    single = ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"]
    return keywords(
        dict.fromkeys([*single, "unevaluatedProperties"], inner)
        | dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], st.lists(inner, min_size=1, max_size=3))
        | dict.fromkeys(["properties", "dependentSchemas"], st.dictionaries(NAMES, inner, min_size=1))
        | {key: ASSERTIONS[key] for key in ("type", "required")}
    )


def schemas(*leaves):
    return st.recursive(st.one_of(st.booleans(), keywords(ASSERTIONS), *leaves), applying, max_leaves=6)


def failing(schema, shared, values):
    report = judge(
        answering(schema, "3.1.0", schemas=shared), *(entry(answer=json.dumps(value)) for value in values)
    )
    unmeetable = [each for each in report.unverified if "no value can meet" in each.reason]
    return [
        {seen.entry for outcome in outcomes if outcome.rule == "RS-005" for seen in outcome.evidence}
        for outcomes in (report.failures, unmeetable, set(report.unverified) - set(unmeetable))
    ]


@settings(max_examples=250)
@given(schemas(st.just(ref("Shared"))), schemas(), st.lists(VALUES, min_size=6, max_size=12))
def test_body_verdicts_agree_with_jsonschema(schema, shared, values):
    peer = jsonschema.Draft202012Validator({"allOf": [schema], "components": {"schemas": {"Shared": shared}}})
    invalid = {index for index, value in enumerate(values) if not peer.is_valid(value)}
    failed, excused, doubted = failing(schema, {"Shared": shared}, values)
    assert (failed | excused, doubted) == (invalid, set())
    # With the shared part unreadable, whatever is still decided must be decided the same way.
    failed, excused, doubted = failing(schema, {}, values)
    assert failed <= invalid <= failed | excused | doubted


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(child, (*path, key))


def replaced(document, path, change):
    if not path:
        return change(document)
    document = parent = deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = change(parent[path[-1]])
    return document


def every_output(report):
    return "".join(render(report, View(verbose=True)) for render in ENGINE.formats.values())


SENTINEL = "zq7Sentinel41x9"


def planted(text, random):
    """The sentinel in place of a whole value, or inside it, even if that is a URL or a JSON body."""
    if text.startswith(("{", "[")):
        body = json.loads(text)
        change = random.choice(
            [
                lambda _: SENTINEL,
                lambda old: {SENTINEL: old},
                lambda old: {**old, SENTINEL: 1} if isinstance(old, dict) else [SENTINEL],
            ]
        )
        return json.dumps(replaced(body, random.choice(list(places(body))), change))
    if text.startswith("http://"):
        ends = [f"/{SENTINEL}", f"?{SENTINEL}={SENTINEL}", f"&limit={SENTINEL}", f"#{SENTINEL}", SENTINEL]
        return random.choice([text.replace("//", f"//{SENTINEL}:{SENTINEL}@"), *(text + end for end in ends)])
    return random.choice([SENTINEL, text + SENTINEL, f"{text}; {SENTINEL}={SENTINEL}"])


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_a_sentinel_in_any_value_reaches_no_output(random):
    entries = []
    for exchange in ENTRIES * 3:
        paths = [
            path
            for path in places(exchange)
            if path[-1:] in [("url",), ("text",), ("value",), ("method",), ("mimeType",), ("name",)]
        ]
        field = random.choice(sorted({path[-1] for path in paths}))
        path = random.choice([path for path in paths if path[-1] == field])
        entries.append(replaced(exchange, path, lambda text: planted(text, random)))
    assert SENTINEL.lower() not in every_output(judge(SHOP, *entries, packs=["all"])).lower()


@settings(max_examples=10)
@given(st.permutations(ENTRIES))
def test_shuffling_entries_changes_no_id(shuffled):
    counts = [
        [(each.id, each.count) for each in judge(SHOP, *entries).outcomes] for entries in (ENTRIES, shuffled)
    ]
    assert counts[0] == counts[1]


def test_ids_survive_unrelated_edits_and_other_indexes():
    document = answering({"type": "array", "items": {"type": "integer"}})
    edited = deepcopy(document)
    edited["paths"]["/a"]["get"]["responses"]["404"] = {}
    before = judge(document, entry(answer=["x"]), entry(status=500))
    after = judge(edited, entry(status=500), entry(answer=[1, 2, "y"]))
    assert gist(before) == "RS-003 RS-005"
    assert [found.id for found in before.failures] == [found.id for found in after.failures]


JUNK = [
    None,
    True,
    -1,
    1e308,
    "",
    "x",
    "\ud800",
    "#",
    "{",
    "//",
    [],
    [None],
    [[]],
    {},
    {"$ref": "#"},
    {"$ref": 1},
    {"x": []},
]


@settings(max_examples=600)
@given(st.sampled_from(CASES), st.randoms(use_true_random=True))
def test_mangled_input_gives_a_report_or_a_plain_error(tmp_path_factory, case, random):
    documents = [load_document(next(case.glob("openapi.*"))), load_document(case / "traffic.har")]
    for _ in range(random.randint(1, 3)):
        path = random.choice(list(places(documents))[1:])
        documents = replaced(documents, path, lambda _: random.choice(JUNK))
    folder = tmp_path_factory.getbasetemp()
    files = folder / "mangled.yaml", folder / "mangled.har"
    for file, document in zip(files, documents, strict=True):
        data = json.dumps(document).encode()
        if random.random() < 0.15:
            cut = random.randrange(len(data))
            data = (
                data[:cut]
                + random.choice([b"", b"\xff", b'"', b"}", b"\0"])
                + data[cut + random.choice([0, 1, 9999]) :]
            )
        file.write_bytes(data)
    try:
        output = every_output(drift(*files, engine=ENGINE))
    except InputError as error:
        output = str(error)
    assert output.encode(errors="strict" if "\n" in output else "replace")
