"""JSON and YAML 1.2, as users save them, within the limits."""

import math

import pytest

from wireproof import InputError, MemberLines, load_document, member_lines, parse_document, repeated_keys

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
ALIAS_TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 201))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[on, off, yes, No, y]", ["on", "off", "yes", "No", "y"]),
        ("[true, FALSE, ~, Null, tRue]", [True, False, None, None, "tRue"]),
        ("[010, 0o10, 0x1F, +1, -0]", [10, 8, 31, 1, 0]),
        ("[1e3, .5, 1., -.inf]", [1000.0, 0.5, 1.0, -math.inf]),
        ("[1_000, 1:30, 0b1, 2026-01-01, 1.2.3, =]", ["1_000", "1:30", "0b1", "2026-01-01", "1.2.3", "="]),
        ("['1', !!str 1, ! 1, !!int '1']", ["1", "1", "1", 1]),
        ("{200: a, true: b, 1.10: c, null: }", {"200": "a", "true": "b", "1.10": "c", "null": None}),
        ("a: |\n  1\nb: >-\n  2", {"a": "1\n", "b": "2"}),
        ("- &a {x: 1, y: 1}\n- {y: 2, <<: [*a, {x: 3}]}", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
        ("'<<': 1", {"<<": 1}),
        ("!!python/object/apply:os.getcwd []", []),
        ("%YAML 1.2\n---\na: 1\n---\n", {"a": 1}),
        ("# nothing", None),
        ('["\\ud83d\\ude00", 18446744073709551617]', ["😀", 2**64 + 1]),
    ],
)
def test_value(text, value):
    assert repr(parse_document(text, "api.yaml")) == repr(value)


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.json", '{"a": 1,\nb}', "line 2, column 1: not valid JSON"),
        ("a.yaml", "a:\n\tb: 1", "line 2, column 1: not valid YAML .*indented with a tab"),
        ("a.yaml", "a:\u00a01\nb: 2", "line 2, column 2: not valid YAML .*line 1 has a no-break space"),
        ("a.yaml", "é: é\nb: \x00", "line 2: not valid YAML"),
        ("a.yaml", "a: 1\n---\nb: 2", "line 2, column 1: .*a second document"),
        ("a.yaml", "a: &a [*a]", "line 1, column 8: .*lies inside it"),
        ("a.yaml", "{id}: 1", "line 1, column 1: .*a key must be text"),
        ("a.yaml", "<<: 1", "line 1, column 1: .*merges mappings only"),
        pytest.param("a.yaml", BOMB, "larger than the limit of 128 MiB once its YAML aliases", id="bomb"),
        pytest.param("a.yaml", ALIAS_TOWER, "nested deeper than the limit of 200", id="deep by aliases"),
    ],
)
def test_refusal(name, text, problem):
    with pytest.raises(InputError, match=f"^{name}: {problem}"):
        parse_document(text, name)


@pytest.mark.parametrize(
    ("opening", "core", "closing"), [("[", "", "]"), ('{"a":', "1", "}"), ("[", "x", "]")]
)
def test_nesting_stops_at_200_levels(opening, core, closing):
    assert parse_document(opening * 200 + core + closing * 200, "a")
    for depth in (201, 100_000):
        with pytest.raises(InputError, match="nested deeper than the limit of 200 levels"):
            parse_document(opening * depth + core + closing * depth, "a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ['{"a":\r\n"é\\n"}', "a: |\r\n  é\r\n"])
def test_any_unicode_encoding(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert load_document(tmp_path / "a") == {"a": "é\n"}


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("latin", "byte 3 is not utf-8 text; save it as UTF-8"),
        ("huge", "larger than the limit of 128 MiB"),
        ("missing", "No such file or directory"),
        (".", "Is a directory"),
    ],
)
def test_unreadable_file(tmp_path, name, problem):
    (tmp_path / "latin").write_bytes("a: é".encode("latin-1"))
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(128 * 2**20 + 1)
    with pytest.raises(InputError) as raised:
        load_document(tmp_path / name)
    assert str(raised.value) == f"{tmp_path / name}: {problem}"


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (
            "a: 1\nb:\n  - {c: 1, c: 2}\na: 2\n'a': 3\n",
            [("c", 3, 3, ("b", "0")), ("a", 4, 1, ()), ("a", 5, 1, ())],
        ),
        ('{"a": 1,\n "a": 2}', [("a", 2, 1, ())]),
        ("base: &base {a: 1}\nother:\n  <<: *base\n  a: 2\n", []),
    ],
)
def test_repeated_keys_are_found_with_their_lines(text, right):
    assert [repeat[:4] for repeat in repeated_keys(text)] == right


def test_the_lines_of_members_are_noted_while_yaml_is_parsed():
    text, noted = "a: &a\n  - b: 1\n\n  - 2\nc: *a\n", MemberLines()
    parse_document(text, "a.yaml", lines=noted)
    assert list(noted) == list(member_lines(text))
    assert list(noted) == [(1, "a", 1), (2, 0, 2), (3, "b", 2), (2, 1, 4), (1, "c", 5)]


def test_an_alias_counts_every_key_and_scalar_under_its_anchor():
    text = "before: {a: b}\nshared: &x {outer: {key: text}}\nagain: *x\n"
    expanded = len(text) + 5 * 16 + len("outerkeytext")
    assert parse_document(text, "a.yaml", max_bytes=expanded)["again"] == {"outer": {"key": "text"}}
    with pytest.raises(InputError, match="once its YAML aliases are expanded"):
        parse_document(text, "a.yaml", max_bytes=expanded - 1)
