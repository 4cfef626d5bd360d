"""A stranger could have written this plugin, and can write rules on its facts."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

from wireproof_plugins.builtin import postern

PUBLIC = ("wireproof", "wireproof_plugins.api", "wireproof_schemas")
TEXT_HELPERS = ("TextPage", "counted", "grouped", "paragraphs")


def private_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("wireproof"))
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            if module.startswith(("wireproof", ".")) and not module.startswith(f"{postern.__name__}."):
                offered = import_module(module).__all__ if module in PUBLIC else ()
                yield from (f"{module}.{alias.name}" for alias in node.names if alias.name not in offered)


def test_postern_imports_public_names_only_except_to_lay_out_text():
    files = sorted(Path(postern.__file__).parent.rglob("*.py"))
    assert files
    private = [name for file in files for name in private_imports(file.read_bytes())]
    assert [name for name in private if name.rpartition(".")[2] not in TEXT_HELPERS] == []


@pytest.mark.parametrize(
    "line",
    [
        "from wireproof import rules",
        "from wireproof.rules import Rule",
        "from wireproof_plugins.lib.http.syntax import split_list",
        "from ..surface import plugin",
        "def late(): import wireproof.rules",
    ],
)
def test_a_private_import_is_noticed(line):
    assert list(private_imports(line))


def test_another_pack_includes_the_lets_without_the_postern_pack(engine, judge, tmp_path):
    lets = engine.pack("postern").folder / "progress.rules"
    (tmp_path / "pack.yaml").write_text(
        "name: own\nversion: 1.0.0\ndescription: Ours.\nbaselines: {a: {pipeline: postern, file: a.yaml}}\n"
        f"include: ['{lets}']\n"
    )
    (tmp_path / "own.rules").write_text("""
rule OWN-1 low should on postern_probe "Ours"
  spec     "Ours"
  when     probe in ["describe_again", "shape"]
  require  was_heard and was_admitted and could_run and same_answer
           and (probe != "valid" or limit_outcome == "stopped")
  expected "all of them"
  observed "fewer"
  fix      "None"
  fault    drop status
""")
    report, _ = judge("revoked", pack=tmp_path)
    assert [passed.operation for passed in report.confirmations] == ["GET /describe"]
    assert {undecided.reason for undecided in report.unverified} == {
        "the entitlement is `revoked`, and that refusal comes first"
    }
