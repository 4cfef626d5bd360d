"""A YAML text that is parsed in parts gives what it gives whole: values, order, lines, repeats and errors."""

import json
import random

import pytest
import yaml

from builders import entry, har
from support import run
from wireproof import InputError
from wireproof_plugins.lib.base import yaml_parts
from wireproof_plugins.lib.base.forks import processes_allowed

TRAPS = [
    *("a:", "b:", "'a':", '"b":', "c: 1", "a: 0.10000000000000000001", "- a:", "- b", "? a", ": b:"),
    *("d: |", "d: >-", 'e: "open', 'closed"', "f: {", "}", "g: [", "]", "h: &x 1", "i: *x", "&y", "j: *y"),
    *("<<: {z: 1, a: 2}", "# k:", "k #:", "---", "...", "", "word", "l: !!str 1", "m: '\u2028'", "\tn:"),
]


@pytest.fixture
def parsed(monkeypatch):
    """Give a function that returns all that is found in a text, and whether it was read only in parts."""
    monkeypatch.setattr(yaml_parts, "BYTES_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(yaml_parts, "can_fork", lambda: True)
    monkeypatch.setattr(yaml_parts, "forked_map", lambda function, items, _jobs: list(map(function, items)))
    texts, parse = [], yaml_parts._parse
    monkeypatch.setattr(
        yaml_parts, "_parse", lambda text, *rest, **named: texts.append(text) or parse(text, *rest, **named)
    )

    def found_in(text, processes):
        texts.clear()
        allowing = processes_allowed.set(processes)
        try:
            value, repeats, lines = yaml_parts.parse_in_parts(text.encode(), "api.yaml")
        except InputError as error:
            return str(error), False
        finally:
            processes_allowed.reset(allowing)
        return repr((value, repeats, list(lines))), len(texts) > 1 and texts[-1] != text.encode()

    return found_in


def random_mapping(chance, depth=0):
    leaves = 1, None, "a:\nb:\n", ["a", {"b": {"c": 1}}], "word " * 30
    return {
        key: random_mapping(chance, depth + 1) if chance.random() > depth / 4 + 0.2 else chance.choice(leaves)
        for key in chance.sample("abcdef", chance.randint(1, 4))
    }


def random_lines(chance):
    unshared = json.loads(
        json.dumps({"openapi": 3, "paths": random_mapping(chance)} | random_mapping(chance))
    )
    return yaml.safe_dump(unshared, sort_keys=False, indent=chance.choice([2, 4])).splitlines()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_ordinary_text_is_read_in_parts(parsed, newline):
    chance, in_parts = random.Random(1), 0
    for _ in range(100):
        text = newline.join([*random_lines(chance), "last: 1"])
        found, was_cut = parsed(text, chance.randint(2, 5))
        assert found == parsed(text, 1)[0], text
        in_parts += was_cut
    assert in_parts > 90


def test_no_misleading_line_changes_the_result(parsed):
    chance, in_parts = random.Random(2), 0
    for _ in range(1_500):
        lines = random_lines(chance)
        for _ in range(chance.randint(1, 3)):
            beside = lines[at := chance.randrange(len(lines))]
            indent = chance.choice([len(beside) - len(beside.lstrip())] * 4 + [chance.randrange(6)])
            lines.insert(at, " " * indent + chance.choice(TRAPS))
        found, was_cut = parsed(text := "\n".join(lines), chance.randint(2, 8))
        assert found == parsed(text, 1)[0], text
        in_parts += was_cut
    assert in_parts > 200


def test_an_alias_means_the_anchor_that_ended_last_though_a_cut_lies_inside_it(parsed):
    text = "#\na:\n  &x\n  b:\n    c: &x 1\n# " + "é" * 20 + "\nd: [0, *x]\n"
    assert "'d': [0, {'b': {'c': 1}}]" in parsed(text, 2)[0]


def test_a_large_contract_gives_the_same_report_in_any_number_of_processes(tmp_path):
    answer = "      responses:\n        '200':\n          description: " + "word " * 200
    paths = "".join(f"  /things{number}:\n    get:\n{answer}\n" for number in range(1_600))
    (tmp_path / "api.yaml").write_text(f"openapi: 3.0.3\npaths:\n{paths}")
    (tmp_path / "t.har").write_text(json.dumps(har(entry("/things1599", status=418))))
    alone, shared = (
        run("drift", "api.yaml", "t.har", "--json", "--jobs", jobs, cwd=tmp_path) for jobs in "13"
    )
    assert shared.stdout == alone.stdout
    assert json.loads(shared.stdout)["findings"][0]["contract"]["line"] == 2 + 5 * 1_599 + 3
