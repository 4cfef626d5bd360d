"""`learn` and `fix` end on any paths and any style of keys, and give each variable a name of its own."""

from random import Random

import pytest

from builders import answering, entry, judge
from fixes import fixed, value
from learners import learned
from wireproof_plugins.lib.openapi.paths import VARIABLE

STYLES = {
    "camel": lambda first, second: first + second.title(),
    "pascal": lambda first, second: first.title() + second.title(),
    "snake": "{}_{}".format,
    "kebab": "{}-{}".format,
    "upper": lambda first, second: f"{first}_{second}".upper(),
    "not ASCII": lambda first, second: f"имя{len(first + second)}",
}
ROUTES = ["shops", "folders", "folders", "id", "v1", "starred", "search", "папки"]
VALUES = ["11", "22", "2026-01-31", "a.txt", "7.json", "marlow", "6b1f0c52-3d7e-4a89-9c14-2e5f8a70d3b6"]


def traffic(rng, spell):
    def record(segments, depth):
        keys = [spell(rng.choice(["shop", "folder"]), rng.choice(["id", "name", "count"])) for _ in range(3)]
        nested = {spell("parent", "folder"): record(segments, depth - 1)} if depth else {}
        return {key: rng.choice([1, *segments]) for key in keys} | nested

    paths = [rng.choices(ROUTES + VALUES, k=rng.randint(1, 8)) for _ in range(8)]
    paths += ["shops", "11", "22", "33"], ["folders", "1"] * 3
    return [entry("/" + "/".join(path), answer=record(path, rng.randrange(4))) for path in paths]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("style", STYLES)
def test_both_end_and_name_each_variable_once(style, seed):
    entries = traffic(Random(f"{style} {seed}"), STYLES[style])
    draft, edited = learned(*entries), value(fixed(answering({}), *entries, allow="all"))
    assert not judge(draft, *entries).failures
    assert len(edited["paths"]) > 1
    for path in (*draft["paths"], *edited["paths"]):
        names = VARIABLE.findall(path)
        assert all(names)
        assert len(set(names)) == len(names)


def test_a_repeated_variable_is_numbered_in_camel_case():
    draft = learned(entry("/shops/11/22/33", answer={"shopName": "a"}))
    assert list(draft["paths"]) == ["/shops/{shopId}/{shopId2}/{shopId3}"]
