"""Over generated rules and subjects: hiding a fact never flips an outcome, and no rule raises."""

from collections import Counter
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from core.workshop import MESSAGES, Part, Thing, U, evaluator, report_of, rule, rulebook
from wireproof import Record, RuleError, Table, Unknown

# A well-typed grammar. `<kind>` is another expression, and `@` is a new loop variable.
LEAVES = {
    "bool": ["a", "b", "a", "b", "true", "false"],
    "number": ["n", "m", "0", "1", "2.5"],
    "optional": ["maybe", "part.size", "len(note)", "maybe", "number(word)", "date(word)"],
    "text": ["word", "secret", "colour", "lower(word)", "name", "folded"],
    "list": ["numbers", "numbers", "[1, 2]"],
}
FORMS = {
    "bool": [
        *("not <bool>", "<bool> and <bool>", "<bool> or <bool>", "<bool> == <bool>"),
        *("<bool> if <bool> else <bool>", "<number> < <number>", "<number> >= <number>"),
        *("<optional> == <optional>", "<optional> != none", "<optional> in <list>", "<list> == <list>"),
        *("<number> not in <list>", "<text> in table", "<text> in <text>", "table[<text>] == <text>"),
        *("like(<text>, <text>)", "starts_with(<text>, <text>)", "ends_with(<text>, <text>)"),
        *("maybe != none and maybe > <number>", "'k' not in table or table['k'] in <text>", "part == none"),
        *("any(@ > <number> for @ in <list>)", "all(@ != <number> for @ in <list> if <bool>)"),
        *("any(@.size == <optional> for @ in parts if <bool>)", "len(table) > <number>"),
        *("matches(<text>, '[jk].*')", "<text> in split(<text>, <text>)", "<text> in folded_table"),
        *("any(@ == <text> for @ in table)", "all(table[@] != <text> for @ in table if <bool>)"),
        *("any(@ in <text> for @ in folded_table if <bool>)", "any(@ in table for @ in ['j', 'k'])"),
    ],
    "number": [
        *("<number> + <number>", "<number> - <number>", "<number> * <number>", "-<number>", "<number> // 2"),
        *("min(<number>, <number>)", "max(<number>, <number>)", "<optional> ?? <number>"),
        *("len(<list>)", "len(<text>)", "len(table)", "<number> if <bool> else <number>"),
    ],
    "optional": [
        "<number> // <number>",
        "<optional> + <number>",
        "<optional> ?? <optional>",
        "<number> if <bool> else none",
        "number(<text>)",
        "date(<text>)",
    ],
    "text": ["lower(<text>)", "note ?? <text>", "table[<text>] ?? 'k'", "<text> if <bool> else 'j'"],
    "list": [
        "[<number>, <number>]",
        "[@ + <number> for @ in <list> if @ > <number>]",
        "<list> if <bool> else []",
        "[len(@) for @ in table if <bool>]",
        "[len(@) for @ in split(<text>, ',')]",
    ],
}
RANDOMS = st.randoms(use_true_random=True)


def expression(random, kind, depth=3, loops=0):
    if depth == 0 or random.random() < 0.2:
        return random.choice(LEAVES[kind])
    form = random.choice([form for form in FORMS[kind] if loops < 2 or "@" not in form])
    loops += "@" in form
    for inner in FORMS:
        while f"<{inner}>" in form:
            form = form.replace(f"<{inner}>", expression(random, inner, depth - 1, loops), 1)
    return f"({form.replace('@', f'x{loops}')})"


def some_rule(random):
    def test(loops=0):
        return expression(random, "bool", loops=loops)

    def doubt():
        return f'undecided when {test()} and {test()}: "doubt"'

    return f"let shared on thing = {test()}\n  {doubt()}\n" + rule(
        f"when {test()} or {test()}",
        doubt(),
        f"require shared or {test()}",
        f"soften when {test()}",
        MESSAGES,
        f"require no item in {expression(random, 'list')} if item > 1 and {test(1)}",
        f"soften when item == 2 or {test(1)}",
        MESSAGES,
        f"require no key in table if key == {expression(random, 'text', loops=1)} or {test(1)}",
        MESSAGES,
    )


def some_thing(random):
    def pick(*values):
        return random.choice(values)

    def several(make):
        return tuple(make() for _ in range(random.randrange(3)))

    return Thing(
        a=pick(True, False),
        b=pick(True, False),
        n=pick(0, 1, 2, -1.5, 1e308),
        m=pick(0, 1, 3, 10**400),
        maybe=pick(None, 0, 2),
        word=pick("", "k", "K*", "[", "2", "k, 1", "2026-01-01"),
        note=pick(None, "j"),
        numbers=several(lambda: pick(0, 1, 2, 3)),
        table=Table(several(lambda: (pick("k", "j"), pick("k", "")))),
        folded_table=Table(several(lambda: (pick("k", "j"), ""))),
        part=pick(None, Part(size=None), Part(size=2)),
        parts=several(lambda: Part(size=pick(None, 1))),
    )


def hidings(value):
    """`value` with one fact inside it hidden, in every way."""
    if isinstance(value, Record):
        for name in sorted({*value.__struct_fields__} - {"site", "formerly", "operation"}):
            yield from (replace(value, **{name: less}) for less in [U, *hidings(getattr(value, name))])
    elif isinstance(value, tuple):
        for at, item in enumerate(value):
            yield from ((*value[:at], less, *value[at + 1 :]) for less in [U, *hidings(item)])
    elif isinstance(value, Table):
        yield from (Table(value | {key: U}) for key in ("k", "j"))  # an absent entry can be hidden too
        yield Table.partial(value, U)
        yield Table.partial({key: entry for key, entry in value.items() if key != "k"}, U)


def descent(random):
    """Pairs of a subject and the same with one more fact hidden, from none hidden to several."""
    thing = some_thing(random)
    for _ in range(3):
        lesser = list(hidings(thing))
        yield from ((thing, less) for less in lesser)
        thing = random.choice(lesser)


def agrees(less, more):
    if isinstance(less, tuple) and isinstance(more, tuple) and len(less) == len(more):
        return all(map(agrees, less, more))
    return isinstance(less, Unknown) or repr(less) == repr(more)


@settings(max_examples=150)
@given(RANDOMS)
def test_hiding_a_fact_keeps_an_outcome_or_makes_it_indeterminate(random):
    text = some_rule(random)
    book = rulebook(text)
    for thing, less in descent(random):
        before, after = (Counter((o.verdict, o.id) for o in book.judge(each)) for each in (thing, less))
        assert {verdict for verdict, _ in after - before} <= {"INDETERMINATE"}, (text, thing, less)
        assert after == before or any(verdict == "INDETERMINATE" for verdict, _ in after), (text, thing, less)


@settings(max_examples=400)
@given(RANDOMS, st.sampled_from(list(FORMS)))
def test_hiding_a_fact_keeps_a_value_or_makes_it_unknown(random, kind):
    text = expression(random, kind)
    value = evaluator(text)
    for thing, less in descent(random):
        assert agrees(value(less), value(thing)), (text, thing, less)


def some_grouped_rule(random):
    def of(kind):
        return expression(random, kind, depth=1)

    def test():
        return random.choice(
            [
                f"count({of('bool')}) {random.choice(['<', '==', '>'])} 2",
                f"differs({of(random.choice(list(FORMS)))})",
                f"not differs({of('number')})",
                f"first({of('bool')})",
            ]
        )

    key = random.choice([of("bool"), f"{of('text')}, operation"])
    requirements = f"require {test()}", f"soften when {test()}", MESSAGES, f"require {test()} or {test()}"
    return rule(f"when {of('bool')} or a", f"grouped by {key}", *requirements, MESSAGES)


@settings(max_examples=60)
@given(RANDOMS)
def test_hiding_a_fact_of_one_member_never_flips_a_group(random):
    text = some_grouped_rule(random)
    book, things = rulebook(text), [some_thing(random) for _ in range(4)]
    before = {(o.verdict, o.id) for o in report_of(book, things).outcomes}
    for at, thing in enumerate(things):
        for less in hidings(thing):
            after = {
                (o.verdict, o.id) for o in report_of(book, [*things[:at], less, *things[at + 1 :]]).outcomes
            }
            assert {verdict for verdict, _ in after - before} <= {"INDETERMINATE"}, (text, things, less)
            assert after == before or "INDETERMINATE" in dict(after), (text, things, less)


def test_a_guard_that_the_type_checker_accepts_keeps_none_out_of_a_comparison():
    atoms = ["maybe != none", "maybe == none", "not maybe == none", "a"]
    guards = [
        f"{no}({x} {word} {y})" for no, x, word, y in product(["", "not "], atoms, ["and", "or"], atoms)
    ]
    accepted = 0
    for guard, use in product(guards, ["{} and maybe > 0", "{} or maybe > 0"]):
        try:
            value = evaluator(use.format(guard))
        except RuleError:
            continue
        accepted += 1
        for a in (True, False, U):
            assert isinstance(value(Thing(a=a, maybe=None)), bool | Unknown), use.format(guard)
    assert 0 < accepted < 2 * len(guards)
