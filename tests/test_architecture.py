"""What the layout promises, beyond the imports that import-linter holds."""

import ast
import re
import shutil
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.metadata import EntryPoints, entry_points

import pytest

from builders import DATA
from support import ROOT
from wireproof import Engine, Harness
from wireproof.packs import PARSED_FILE, parse_pack
from wireproof_plugins import api

POINTS = {point.name: point for point in entry_points(group="wireproof")}
BUILTINS = sorted(name for name, point in POINTS.items() if ".builtin." in point.value)


def engine_with(monkeypatch, *names):
    chosen = [POINTS[name] for name in ("wireproof-standard", "wireproof-rulepacks", *names)]
    monkeypatch.setattr("wireproof.plugins.entry_points", lambda: EntryPoints(chosen))
    return Engine()


@pytest.mark.parametrize("name", BUILTINS)
def test_a_built_in_loads_all_that_it_offers_with_the_others_absent(monkeypatch, name):
    bare, engine = engine_with(monkeypatch), engine_with(monkeypatch, name)
    hooks = "commands", "tools", "formats", "subjects", "observers", "pipelines", "readers", "fixers"
    assert any(set(getattr(engine, hook)) > set(getattr(bare, hook)) for hook in hooks)
    assert [problem for hook in hooks for problem in getattr(engine, hook).usable()[1]] == []
    assert engine.problems == []


@pytest.mark.parametrize(
    ("pack", "plugins"),
    [
        ("request-drift", []),
        ("cors", ["wireproof-cors-cache"]),
        ("tool-surface", ["wireproof-surface"]),
        ("postern", ["wireproof-postern"]),
    ],
)
def test_a_pack_proves_a_rule_with_only_its_own_plugin(monkeypatch, pack, plugins):
    engine = engine_with(monkeypatch, *plugins)
    loaded = engine.pack(pack)
    assert Harness(engine, loaded).rule_problems(loaded.rules[0]) == []


def modules_after(statement):
    script = f"{statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_public_names_load_only_what_they_need():
    assert not {"jsonschema_rs", "click"} & modules_after("from wireproof_plugins.api import Observer")
    assert "click" not in modules_after("from wireproof_plugins.api import Config, Delivery, live_run")


def test_a_plain_drift_imports_no_parser_or_format_that_it_does_not_use(tmp_path):
    # A checkout's parsed packs may be missing or stale, so the run gets a copy that is built here.
    packs = shutil.copytree(ROOT / "rulepacks/wireproof_rulepacks", tmp_path / "wireproof_rulepacks")
    for folder in (packs / "request_drift", packs / "response_drift"):
        (folder / PARSED_FILE).write_bytes(parse_pack(folder))
    shop = DATA / "shop"
    arguments = ["drift", shop / "openapi.json", shop / "clean.har", "--json", "-o", tmp_path / "out"]
    run = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); sys.argv[1:] = {list(map(str, arguments))}"
    loaded = modules_after(f"{run}; from wireproof_plugins.lib.command.program import *; run_program()")
    assert (tmp_path / "out").stat().st_size
    unused = {"lark", "yaml", "jsonschema", "multiprocessing", "re2", "text_report", "json_log"}
    unused |= {"harness", "causes"}
    assert not unused & {name.rpartition(".")[2] for name in loaded if not name.startswith("msgspec")}


def test_every_public_name_resolves_and_no_other():
    assert all(getattr(api, name) for name in api.__all__)
    with pytest.raises(AttributeError):
        api.Matchbox  # noqa: B018


def test_a_type_checker_sees_the_same_public_names():
    imports = [node for node in ast.walk(source_modules()[api.__name__]) if isinstance(node, ast.ImportFrom)]
    assert {
        alias.asname: node.module for node in imports for alias in node.names if alias.asname
    } == api._MODULE_OF


def test_no_undecided_id_is_made_from_a_sentence():
    """An Unknown without a `cause` takes its id from its reason, so rewording it would break baselines."""
    sources = [*(ROOT / "core").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")]
    calls = [
        (file.name, node)
        for file in sources
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Unknown", "Cutoff")
    ]
    assert len(calls) > 50
    assert [
        (name, call.lineno) for name, call in calls if "cause" not in {k.arg for k in call.keywords}
    ] == []


def source_modules():
    """Each module's syntax tree, by its dotted name."""
    return {
        ".".join(file.relative_to(ROOT / root).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
            file.read_bytes()
        )
        for root in ("core", "plugins", "rulepacks", "schemas")
        for file in (ROOT / root).rglob("*.py")
    }


def test_no_module_is_in_an_import_cycle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    modules = source_modules()
    graph = {name: set() for name in modules}
    for name, tree in modules.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                submodules = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[name] |= {module if module in modules else node.module for module in submodules}
    assert "wireproof.facts" in graph["wireproof.rules"]
    TopologicalSorter(graph).prepare()


def test_a_class_name_means_one_thing():
    classes = (
        node for tree in source_modules().values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    names = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_files_that_a_maintainer_is_sent_to_exist(page):
    paths = re.findall(
        r"`((?:core|lib|builtin|tests|plugins|rulepacks|docs)/[\w/.-]+)`", (ROOT / page).read_text("utf-8")
    )
    places = [ROOT, ROOT / "plugins/wireproof_plugins", ROOT / "core/wireproof"]
    assert len(paths) > 10
    assert [
        path
        for path in paths
        if not any(
            (place / path).exists() or (place / path.removeprefix("core/")).exists() for place in places
        )
    ] == []
