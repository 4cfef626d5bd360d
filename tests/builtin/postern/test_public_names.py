"""A stranger could have written this plugin, and can write rules on its facts."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

from wireproof_plugins.builtin import postern

PUBLIC = ("wireproof", "wireproof_plugins.api", "wireproof_schemas")


def private_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.name.startswith("wireproof"))
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            if module.startswith(("wireproof", ".")) and not module.startswith(f"{postern.__name__}."):
                offered = import_module(module).__all__ if module in PUBLIC else ()
                yield from (f"{module}.{each.name}" for each in node.names if each.name not in offered)


def test_postern_imports_public_names_only():
    files = sorted(Path(postern.__file__).parent.rglob("*.py"))
    assert files
    assert [(file.name, name) for file in files for name in private_imports(file.read_bytes())] == []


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


def test_another_pack_reads_the_lets_as_facts_without_the_postern_pack(judge, tmp_path):
    (tmp_path / "pack.yaml").write_text(
        "name: own\nversion: 1.0.0\ndescription: Ours.\nbaselines: {a: {pipeline: postern, file: a.yaml}}\n"
    )
    (tmp_path / "own.rules").write_text("""
rule OWN-1 low should on postern_probe "Ours"
  spec     "Ours"
  when     probe in ["describe_again", "shape"]
  require  heard and admitted and runnable and same_as_first
  expected "all of them"
  observed "fewer"
  fix      "None"
  fault    drop status
""")
    report, _ = judge("revoked", pack=tmp_path)
    assert [each.operation for each in report.confirmations] == ["GET /describe"]
    assert {each.reason for each in report.unverified} == {
        "the entitlement is `revoked`, and that refusal comes first"
    }
