"""Patterns as regular languages, held to the validator's own engine."""

from itertools import product
from random import Random

import pytest

from wireproof import Unknown
from wireproof_plugins.lib.schema.compiled import matches_pattern
from wireproof_plugins.lib.schema_diff.patterns import find_string

TEXTS = ["".join(letters) for length in range(5) for letters in product("ab0\n", repeat=length)]


def only(matching, missing):
    return find_string(frozenset({matching}), frozenset({missing}))


def pattern(random, depth=2):
    if not depth:
        return random.choice(["a", "b", ".", r"\d", r"\W", r"\s", "[ab]", "[^a]", "a?"])
    one, other = pattern(random, depth - 1), pattern(random, depth - 1)
    forms = "{}{}", "({}|{})", "({})*{}", "({}){{1,2}}{}", "({}{})+", "(?={}){}", "(?!{}){}", "^{}{}", "{}{}$"
    return random.choice(forms).format(one, other)


def test_a_string_is_found_exactly_when_the_validator_tells_two_patterns_apart():
    proofs = 0
    for seed in range(250):
        random = Random(seed)
        one, other = (random.choice(["{}", "^{}$"]).format(pattern(random)) for _ in range(2))
        found = only(one, other)
        texts = TEXTS if found is None else [found]
        telling = [text for text in texts if matches_pattern(one, text) and not matches_pattern(other, text)]
        assert telling == ([] if found is None else [found]), (one, other)
        proofs += found is None
    assert 20 < proofs < 230


@pytest.mark.parametrize(
    ("matching", "missing", "found"),
    [
        ("^[A-Z]{3,4}$", "^[A-Z]{3}$", "AAAA"),
        (r"^\d+$", "^[0-9]+$", None),
        ("^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$", "^[a-z0-9-]{1,63}$", None),
        ("^(?=.*[A-Z]).{8,}$", "^.{6,}$", None),
        ("^(?<year>[0-9]{4})$", "^[12]", "0000"),
    ],
)
def test_pairs(matching, missing, found):
    assert only(matching, missing) == found


@pytest.mark.parametrize("hard", [r"^(a+)\1$", "(?i)^a$", r"^\p{L}$", "^[a&&b]$", "^[ab]*a[ab]{40}$"])
def test_what_is_irregular_or_too_large_is_unknown(hard):
    assert isinstance(only("^[ab]{41,}$", hard) if "{40}" not in hard else only(hard, "^[ab]{41,}$"), Unknown)
