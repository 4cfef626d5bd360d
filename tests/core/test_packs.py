"""Loading and selecting packs."""

import pytest

from core.workshop import ENGINE, MANIFEST, Workshop, rule, write_pack
from wireproof import Engine, InputError, __version__, hookimpl

GOOD = rule("require a")


def named(name):
    return MANIFEST.replace("house", name)


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        (
            MANIFEST.replace("description", "descripton"),
            "unknown key 'descripton'; did you mean 'description'?",
        ),
        (MANIFEST.replace("version: 1.0.0", ""), "'version' is a required property"),
        (MANIFEST.replace("file:", "files:"), "baselines.main: unknown key 'files'; did you mean 'file'?"),
        (named("My Pack"), "name: 'My Pack' does not match"),
        ("", "no value is given"),
        (
            MANIFEST + "requires: 99.0.1",
            f"this pack needs wireproof 99.0.1 or newer, and this is {__version__}",
        ),
        (MANIFEST + "requires: '99'\nnovelty: 1", "this pack needs wireproof 99 or newer"),
    ],
)
def test_bad_manifest(tmp_path, manifest, problem):
    with pytest.raises(InputError) as raised:
        ENGINE.pack(write_pack(tmp_path, GOOD, manifest))
    assert str(raised.value).startswith(f"{tmp_path / 'pack.yaml'}: {problem}")


@pytest.mark.parametrize("version", ["0", "0.0.99", "0.1", __version__])
def test_a_pack_for_this_engine_or_an_older_one_loads(tmp_path, version):
    assert ENGINE.pack(write_pack(tmp_path, GOOD, f"{MANIFEST}requires: '{version}'")).rules


def test_rule_files_share_their_lets_and_hidden_ones_are_left_out(tmp_path):
    folder = write_pack(tmp_path / ".config/house", rule("require fine"))
    for name, text in {
        "more/lets.rules": "let fine on thing = a",
        "._a.rules": "?",
        ".old/a.rules": GOOD,
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    assert [each.id for each in ENGINE.pack(folder).rules] == ["T-1"]


def test_a_pack_without_rules_does_not_load(tmp_path):
    with pytest.raises(InputError, match="the pack has no rule"):
        ENGINE.pack(write_pack(tmp_path, "# to do"))


def test_a_rule_keeps_its_comment_and_its_text(tmp_path):
    text = rule("require a", fault='set one = {\n    "n": 0\n  }')
    [loaded] = ENGINE.pack(write_pack(tmp_path, f"# Heading\n\n# Why it\n# matters.\n{text}\n# Next")).rules
    assert (loaded.comment, loaded.source) == ("Why it matters.", text.rstrip())


def test_two_packs_may_not_share_a_rule_id_or_a_name(tmp_path):
    first = write_pack(tmp_path / "first", GOOD)
    with pytest.raises(InputError, match=r"other/house.rules:1:6: rule T-1 is already defined at .*first/"):
        ENGINE.rulebook([first, write_pack(tmp_path / "other", GOOD, named("other"))])
    with pytest.raises(InputError, match="another selected pack is also named 'house'"):
        ENGINE.rulebook([first, write_pack(tmp_path / "twin", rule("require a", id="T-2"))])
    assert ENGINE.rulebook([first, f"{first}/../first"]).pack_names == ("house",)


def test_a_file_that_two_packs_include_is_judged_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "common.rules").write_text(GOOD)
    for name in "ab":
        write_pack(tmp_path / name, "", named(name) + "include: [../common.rules]")
    assert list(ENGINE.rulebook(["a", tmp_path / "b"]).rules) == ["T-1"]


@pytest.mark.parametrize("choice", ["x" * 5000, "./loop", "./missing"], ids=["long", "loop", "missing"])
def test_a_choice_that_names_nothing(tmp_path, monkeypatch, choice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError):
        ENGINE.pack(choice)


def test_a_pack_whose_subjects_a_run_cannot_give_never_passes_unchecked(tmp_path):
    class Installed(Workshop):
        @hookimpl
        def wireproof_packs(self):
            return {"house": write_pack(tmp_path, GOOD)}

    engine = Engine([Installed()])
    assert engine.rulebook(["all"], {"thing"}).pack_names == ("house",)
    assert engine.rulebook(["all"], set()).pack_names == ()
    with pytest.raises(InputError, match="pack 'house' checks 'thing' subjects; this command gives none"):
        engine.rulebook(["house"], {"exchange"})
