"""Plugins that clash or break are named, and spoil only the runs that need them."""

import pickle
import sys
from typing import Any

import pytest

from core.workshop import Thing, Workshop, rule, rulebook
from wireproof import Engine, Field, InputError, Subject, describe_fields, hookimpl


def plugin(name, **hooks):
    return type(name, (), {f"wireproof_{key}": staticmethod(hookimpl(hook)) for key, hook in hooks.items()})


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a distribution whose one module is a `wireproof` entry point."""

    def distribution(module, source, entry_name=None):
        (tmp_path / f"{module}.py").write_text(source)
        (metadata := tmp_path / f"{module}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[wireproof]\n{entry_name or module} = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return distribution


def test_engines_share_no_plugins():
    assert Engine([Workshop()]).subjects["thing"] is Thing
    assert "thing" not in Engine().subjects
    assert Engine().problems == []


def test_an_engine_takes_its_plugins_to_another_process():
    assert pickle.loads(pickle.dumps(Engine([Workshop()]))).subjects["thing"] is Thing


@pytest.mark.parametrize(
    ("hooks", "problem"),
    [
        (
            {"subject": lambda: {"thing": Thing}},
            "load: no hook is named 'wireproof_subject'; did you mean 'wireproof_subjects'?",
        ),
        ({"formats": lambda config: {}}, "failed to load: PluginValidationError"),
        ({"formats": lambda: 1 // 0}, "failed in wireproof_formats: ZeroDivisionError"),
        ({"formats": lambda: ["csv"]}, "failed in wireproof_formats: AttributeError"),
        ({"formats": lambda: sys.exit(0)}, "failed in wireproof_formats: SystemExit"),
    ],
)
def test_a_broken_hook_is_named_and_spares_the_other_plugins(hooks, problem):
    engine = Engine([plugin("broken", **hooks), Workshop()])
    [reported] = engine.problems
    assert reported.startswith("plugin 'broken' ") and problem in reported
    assert engine.subjects["thing"] is Thing and engine.formats["json"]


def test_an_optional_hook_of_a_later_version_is_no_error():
    class Later:
        @hookimpl(optionalhook=True)
        def wireproof_novelties(self):
            return {}

    assert Engine([Later()]).problems == []


@pytest.mark.parametrize("source", ["import not_installed", "raise SystemExit(0)", "def ("])
def test_a_plugin_that_does_not_import_is_named_where_it_is_missed(install, source):
    install("acme_broken", source)
    engine = Engine()
    assert engine.formats["json"]
    with pytest.raises(InputError, match=r"no pack is named 'acme'.*plugin 'acme_broken' failed to load: "):
        engine.rulebook(["acme"])


def test_two_entry_points_with_one_name(install):
    install("acme_one", "", "acme")
    install("acme_two", "", "acme")
    assert Engine().problems == ["two plugins are named 'acme', and only the first is loaded"]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_contested_name_is_an_error_only_when_asked_for(order):
    rivals = [plugin(name, formats=lambda: {"csv": print}) for name in ("one", "two")]
    engine = Engine(order(rivals))
    assert engine.formats["json"]
    with pytest.raises(InputError, match="plugins 'one' and 'two' both offer the format 'csv'"):
        engine.formats["csv"]


def test_an_offer_is_imported_only_when_asked_for():
    engine = Engine([plugin("lazy", formats=lambda: {"csv": "not_installed:render"})])
    usable, [problem] = engine.formats.usable()
    assert engine.problems == [] and "json" in usable and "csv" not in usable
    assert problem.startswith("plugin 'lazy' failed to load the format 'csv': ModuleNotFoundError")


class Untyped(Subject, frozen=True):
    body: Any


class Mixed(Subject, frozen=True):
    value: int | str


class Unresolved(Subject, frozen=True):
    value: "Missing"  # noqa: F821


@pytest.mark.parametrize(
    ("subject", "problem"),
    [
        (Untyped, "Untyped.body: rules cannot read a field of type typing.Any"),
        (Mixed, r"Mixed.value: rules cannot read a field of type int \| str"),
        (Unresolved, "Unresolved: rules cannot read its annotations"),
        (dict, "this kind's plugin offers something that is not a Subject class"),
    ],
)
def test_a_subject_that_rules_cannot_read(subject, problem):
    with pytest.raises(InputError, match=f"house.rules:1:23: {problem}"):
        rulebook(rule("require true"), Engine([plugin("odd", subjects=lambda: {"thing": subject})]))


def test_fields_describe_themselves():
    assert set(describe_fields(Thing)) >= {
        Field("operation", "text", False, "What findings are grouped under."),
        Field("colour", '"green" | "red"', False, ""),
        Field("maybe", "number or none", False, ""),
        Field("parts.label", "text", False, "What it is called."),
        Field("parts.token", "text", True, ""),
        Field("sealed.label", "text", True, "What it is called."),
    }
