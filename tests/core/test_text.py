"""The functions on text, loops over tables, and names that ignore case."""

import pytest

from core.workshop import Thing, U, evaluator, report_of, rule, rulebook
from wireproof import Table, Unknown

NEW_YEAR = 1_798_761_600


@pytest.mark.parametrize(
    ("expression", "word", "value"),
    [
        ("matches(word, '[a-z]+')", "abc", True),
        ("matches(word, '[a-z]+')", "abc\n", False),
        ("matches(word, '^a|b$')", "ab", False),
        ("matches(word, 'a.b')", "a\nb", True),
        ("matches(word, 'a.b')", "aéb", True),
        ("matches(word, 'a.b')", "a\ud800b", True),
        (r"matches(word, '\d')", "٣", False),
        ("matches(word, '(a+)+b')", "a" * 100_000, False),
        ("split(word, ',')", " a ,, b c,", ("a", "b c")),
        ("split(word, '')", " a\tb ", ("a", "b")),
        ("split(note, ',')", "", None),
        *(
            ("number(word)", text, value)
            for text, value in {"-07": -7, "1.50": 1.5, "9" * 20: 10**20 - 1}.items()
        ),
        *(("number(word)", text, None) for text in ("", " 1", "+1", "1e3", "1.", "1_0", "nan", "٣", "1\n")),
        ("date(word)", "2027-01-01", NEW_YEAR),
        ("date(word)", "2027-01-01t01:00:00.5+01:00", NEW_YEAR + 0.5),
        ("date(word)", "2027-01-01T00:00:00z", NEW_YEAR),
        ("date(word)", "Fri, 01 Jan 2027 00:00:00 GMT", NEW_YEAR),
        ("date(word)", "Friday, 01-Jan-27 00:00:00 GMT", NEW_YEAR),
        ("date(word)", "Fri Jan  1 00:00:00 2027", NEW_YEAR),
        *(
            ("date(word)", text, None)
            for text in ("", "30", "2027-02-30", "1 Jan 99999999999999999999 0:0", "\ud800")
        ),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_value(expression, word, value):
    assert evaluator(expression)(Thing(word=word)) == value


@pytest.mark.parametrize(
    ("expression", "thing"),
    [
        ("number(word)", Thing(word="9" * 5_000)),
        ("like(word, secret)", Thing(secret="[" * 100_000)),
        ("like(word, secret)", Thing(word="a" * 1_000_000, secret="*" + "a" * 1_000 + "b")),
        (
            "any(any(x == y for x in words) for y in split(word, ','))",
            Thing(word="a," * 2_000, words=("b",) * 2_000),
        ),
        ("any(x in words for x in split(word, ','))", Thing(word="a," * 2_000, words=("b",) * 2_000)),
    ],
)
def test_work_without_a_bound_is_unknown(expression, thing):
    assert isinstance(evaluator(expression)(thing), Unknown)


def test_a_pattern_may_be_a_let():
    book = rulebook("let small on thing = '[a-z]*'\n" + rule("require matches(word, small)"))
    assert [report_of(book, [Thing(word=word)]).verdict for word in ("a", "A")] == ["PASS", "FAIL"]


@pytest.mark.parametrize(
    ("expression", "table", "value"),
    [
        ("[key for key in table]", Table(b="", a=""), ("a", "b")),
        ("[len(table[key]) + 1 for key in table if key != 'a']", Table(b="xy", a=U), (3,)),
        ("[key for key in table]", Table(b="", a=U), U),
        ("any(key == 'a' for key in table)", Table(a=U), U),
        ("any(key == 'b' for key in table)", Table(a=U), False),
        ("any(key == 'b' for key in table)", Table.partial({"a": ""}, U), U),
        ("any(key == 'a' for key in table)", Table.partial({"a": ""}, U), True),
        ("[table['a'], table['b'], table['c']]", Table.partial({"a": "", "b": None}, U), ("", None, U)),
        ("len(table)", Table.partial({"a": ""}, U), U),
    ],
)
def test_tables(expression, table, value):
    assert evaluator(expression)(Thing(table=table)) == value


@pytest.mark.parametrize(
    "expression",
    [
        *("folded == 'X-A'", "word == folded", "folded in ['X-A']", "'X' in folded", "folded in word"),
        *(
            "starts_with(folded, 'X')",
            "ends_with(word, folded)",
            "like(folded, 'X*')",
            "matches(folded, 'X-[A-Z]')",
        ),
        *(
            "'X-A' in folded_words",
            "folded_words == [word]",
            "word in folded_table",
            "folded_table['X-A'] != 'v'",
        ),
        *(
            "all(key == 'X-A' for key in folded_table)",
            "lower(word) != 'X-A'",
            "(folded if a else word) != 'X-A'",
        ),
    ],
)
def test_a_caseless_fact_is_compared_in_any_case(expression):
    thing = Thing(word="X-A", folded="x-a", folded_words=("x-a",), folded_table=Table({"x-a": "V"}))
    assert evaluator(expression)(thing) is True


def test_a_rulebook_knows_the_keys_that_are_looked_up():
    lets = "let names on thing = ['A', 'B']\nlet unused on thing = len(table)\n"
    condition = "any(x in folded_table for x in names) and table['K'] == vault[word] and part.size == 1"
    reads = rulebook(lets + rule(f"require {condition}")).reads
    assert reads.fields(Thing) == {"folded_table", "table", "vault", "word", "part"}
    tables = "folded_table", "table", "vault"
    assert [(reads.keys(Thing, name), reads.is_whole(Thing, name)) for name in tables] == [
        (("a", "b"), False),
        (("K",), False),
        ((), True),
    ]
