"""The stored tables of the parser are those of the grammar."""

import json

import lark
import pytest

from support import ROOT
from wireproof.language import parser, tables
from wireproof.language.syntax import Node


def test_the_tables_are_current():
    stored, made = json.loads(tables.TABLES.read_bytes()), json.loads(tables.tables_text())
    assert stored["made_from"]["grammar"] == made["made_from"]["grammar"], "run `make grammar`"
    if stored["made_from"]["lark"] != made["made_from"]["lark"]:
        pytest.skip("the tables are for another release of lark, so they go unused; run `make grammar`")
    assert stored == made, "run `make grammar`"


def test_every_rule_file_parses_as_the_grammar_says():
    stored = tables.load_parser(parser._ClauseWords(), Node)
    built = tables.built_parser(postlex=parser._ClauseWords(), tree_class=Node)
    texts = [file.read_text("utf-8") for file in (ROOT / "rulepacks").rglob("*.rules")]
    assert texts and all(stored.parse(text) == built.parse(text) for text in texts)


def test_another_release_of_lark_builds_its_own(monkeypatch):
    monkeypatch.setattr(lark, "__version__", "99.0.0")
    monkeypatch.setattr(lark.Lark, "load", None)
    assert tables.load_parser(parser._ClauseWords(), Node).parse("{a}").data == "name"
