"""The language's conformance cases: an expression, the facts, and the result."""

import pytest

from core.workshop import Part, Thing, U, V, evaluator
from wireproof import Table
from wireproof.language.functions import TOO_LARGE

T, F = True, False

KNOWN = [
    # Literals
    ("1.5", {}, 1.5),
    (r'"a\n\u00e9\""', {}, 'a\né"'),
    (r"'a\n'", {}, r"a\n"),
    ('"# no comment"', {}, "# no comment"),
    ("none", {}, None),
    ("[]", {}, ()),
    ("[1, none]", {}, (1, None)),
    ("code", {}, "a fact named like a clause"),
    ("1 + # why\n 2", {}, 3),
    # Precedence, loosest first
    ("1 if false or true else 2", {}, 1),
    ("1 if false else 2 if false else 3", {}, 3),
    ("true or true and false", {}, T),
    ("not false and false", {}, F),
    ("not 1 == 2", {}, T),
    ("maybe ?? 1 == 1", {}, T),
    ("maybe ?? 1 + 2", {"maybe": 5}, 5),
    ("1 + 2 * 3", {}, 7),
    ("7 - 2 - 1", {}, 4),
    ("-7 // 2", {}, -4),
    ("- -1", {}, 1),
    # Numbers
    ("1 == 1.0", {}, T),
    ("[1 < 1, 1 <= 1, 1 > 1, 1 >= 1, 1 != 1]", {}, (F, T, F, T, F)),
    ("n // 0", {}, None),
    ("n // 0.0", {}, None),
    ("n * n", {"n": 10**200}, TOO_LARGE),
    ("n * n", {"n": 1e200}, TOO_LARGE),
    ("n + 0.5", {"n": 10**400}, TOO_LARGE),
    ("n > 0.5", {"n": 10**400}, T),
    ("[min(n, m), max(n, m)]", {}, (1, 2)),
    # Absence
    ("maybe == none", {}, T),
    ("maybe == 0", {}, F),
    ("maybe != 0", {}, T),
    ("maybe ?? 7", {"maybe": 0}, 0),
    ('note ?? "x"', {"note": ""}, ""),
    ("maybe ?? none ?? 3", {}, 3),
    ("[maybe + 1, -maybe, min(maybe, 1), len(note)]", {}, (None,) * 4),
    ("lower(note)", {}, None),
    ("part.size", {}, None),
    ("part.size", {"part": Part(size=4)}, 4),
    ("part == none", {"part": Part()}, F),
    ("maybe in [1, none]", {}, T),
    ("shade == none", {}, T),
    ("maybe != none and maybe > 1", {}, F),
    ("maybe == none or maybe > 1", {}, T),
    ("not maybe == none and maybe > 1", {"maybe": 2}, T),
    ("maybe > 1 if maybe != none else false", {}, F),
    ("[p.size > 1 for p in parts if p.size != none]", {"parts": (Part(size=None), Part(size=2))}, (T,)),
    ('"k" in table and starts_with(table["k"], "v")', {"table": Table(k="value")}, T),
    ('"k" not in table or starts_with(table["k"], "v")', {}, T),
    # Text
    ('"or" in word', {}, T),
    ('"OR" not in word', {}, T),
    ('lower("ÉA")', {}, "éa"),
    ('len("é😀")', {}, 2),
    ('[starts_with(word, "wo"), ends_with(word, "wo")]', {}, (T, F)),
    ('[like(word, "w*"), like(word, "w?[p-s]d"), like(word, "W*"), like(word, "or")]', {}, (T, T, F, F)),
    ('like(word, "[")', {}, F),
    ('secret == "secret"', {}, T),
    # Lists and tables
    ("numbers == [1, 2]", {"numbers": (1, 2)}, T),
    ("numbers == [2, 1]", {"numbers": (1, 2)}, F),
    ("[1] in [[1], []]", {}, T),
    ("[any(x > 0 for x in numbers), all(x > 0 for x in numbers)]", {}, (F, T)),
    ("all(x > 1 for x in numbers if x != 1)", {"numbers": (1, 2)}, T),
    ("all(any(y > x for y in [3]) for x in numbers)", {"numbers": (1, 3)}, F),
    ("[x * 2 for x in [y for y in numbers if y > 1]]", {"numbers": (1, 2, 3)}, (4, 6)),
    ('[table["k"], table["other"]]', {"table": Table(k="v")}, ("v", None)),
    ('["k" in table, "v" in table]', {"table": Table(k="v")}, (T, F)),
    ("len(table)", {"table": Table(k="v")}, 1),
]

SPREADS = [
    *(f"n {sign} 1" for sign in ("+", "-", "*", "//", "<", "<=", ">", ">=", "==", "!=")),
    *(f"0 {sign} n" for sign in ("+", "-", "*", "//", "<", "<=", ">", ">=", "==", "!=")),
    *("-n", "n // 0", "n == n", "n == none", "n != none", "n + maybe", "maybe + n", "n ?? 1", "maybe ?? n"),
    *("min(n, 1)", "max(1, n)", "n in [1]", "n in []", "n not in [1]", "1 in [n]"),
    *("not a", "a == true", "a or not a", "a and not a", "1 if a else 1"),
    *("len(word)", "lower(word)", 'starts_with(word, "")', 'ends_with("x", word)', 'like(word, "*")'),
    *('word in "x"', '"" in word', "word in vault", "vault[word]"),
    *("len(numbers)", "1 in numbers", "numbers == []", "[x for x in numbers]"),
    *("any(true for x in numbers)", "all(true for x in numbers)"),
    *("len(table)", '"k" in table', '"k" not in table', 'table["k"]', "table == none", 'table["k"] ?? "x"'),
    *("part.size", "part.label", "part == none"),
]

PARTLY_KNOWN = [
    # A deciding operand wins on either side; otherwise the leftmost unknown gives the reason.
    *(
        (expression, {"a": a, "b": b}, result)
        for a, b, both, either in [
            (T, T, T, T),
            (T, F, F, T),
            (T, V, V, T),
            (F, T, F, T),
            (F, F, F, F),
            (F, V, F, V),
            (U, T, U, T),
            (U, F, F, U),
            (U, V, U, U),
        ]
        for expression, result in (("a and b", both), ("a or b", either))
    ),
    ("n + m", {"n": U, "m": V}, U),
    ("n == m", {"n": U, "m": V}, U),
    ("1 if a else n", {"n": U}, 1),
    ("n if not a else 1", {"n": U}, 1),
    ("n if a else 1", {"n": U}, U),
    ("maybe ?? n", {"maybe": 3, "n": U}, 3),
    ("maybe != none and maybe > 1", {"maybe": U}, U),
    ("a and maybe != none and maybe > 1", {"a": U}, F),
    # A list with an unknown item still has a length, and other items.
    ("[n, 1]", {"n": U}, (U, 1)),
    ("len(numbers)", {"numbers": (U, 1)}, 2),
    ("1 in numbers", {"numbers": (U, 1)}, T),
    ("1 not in numbers", {"numbers": (U, 1)}, F),
    ("2 in numbers", {"numbers": (U, 1)}, U),
    ("numbers == [0, 1]", {"numbers": (U, 1)}, U),
    ("numbers == [0, 2]", {"numbers": (U, 1)}, F),
    ("numbers == [0]", {"numbers": (U, 1)}, F),
    ("numbers == numbers", {"numbers": (U,)}, U),
    ("numbers != none", {"numbers": (U,)}, T),
    ("[numbers] == [[1]]", {"numbers": (U,)}, U),
    ("any(x > 0 for x in numbers)", {"numbers": (U, 1)}, T),
    ("any(x > 1 for x in numbers)", {"numbers": (1, U, V)}, U),
    ("all(x > 1 for x in numbers)", {"numbers": (U, 1)}, F),
    ("all(x > 0 for x in numbers)", {"numbers": (1, U, V)}, U),
    ("[any(a for x in numbers), all(a for x in numbers)]", {"a": U}, (F, T)),
    ("[any(x > 0 for x in [1] if a), any(x > 1 for x in [1] if a)]", {"a": U}, (U, F)),
    ("[all(x > 0 for x in [1] if a), all(x > 1 for x in [1] if a)]", {"a": U}, (T, U)),
    ("[x + 1 for x in numbers]", {"numbers": (U, 1)}, (U, 2)),
    ("[x for x in numbers if x > 0]", {"numbers": (1, U)}, U),
    ("[x for x in numbers if false]", {"numbers": (1, U)}, ()),
    ("[p.size for p in parts]", {"parts": (U, Part(size=V), Part())}, (U, V, 1)),
    # An unknown entry of a table may not be there at all.
    ('["k" in table, "j" in table, "i" in table]', {"table": Table(k=U, j="v")}, (U, T, F)),
    ('[table["k"], table["j"]]', {"table": Table(k=U, j="v")}, (U, "v")),
    ("len(table)", {"table": Table(k=U, j="v")}, U),
    ("len(table)", {"table": Table(j=V, k=U)}, U),
]


@pytest.mark.parametrize(("expression", "facts", "result"), KNOWN + PARTLY_KNOWN)
def test_result(expression, facts, result):
    assert repr(evaluator(expression)(Thing(**facts))) == repr(result)  # `==` would take 1 for true


@pytest.mark.parametrize("expression", SPREADS)
def test_an_unknown_spreads_with_its_reason(expression):
    assert evaluator(expression)(Thing(a=U, n=U, word=U, numbers=U, table=U, part=U)) == U


def test_python_cannot_mistake_an_unknown_for_a_truth():
    with pytest.raises(TypeError):
        bool(U)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("sum([1, 2.5, n])", 4.5),
        ("sum(numbers)", 0),
        ("""captures("/a/{x}/b/{y}/c", '(\\w+)/\\{')""", ("a", "b")),
        ("captures('ab', '(x)|b')", ()),
        ("captures(note, '(x)')", None),
        ("captures(folded, '(K)')", ("k",)),
    ],
)
def test_sum_and_captures(expression, value):
    assert evaluator(expression)(Thing()) == value


def test_a_sum_with_an_unknown_item_is_unknown():
    assert evaluator("sum(numbers)")(Thing(numbers=(1, U))) == U
