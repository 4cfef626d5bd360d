"""A subject kind with one field of every type, and packs on it that load as a user's would."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from wireproof import (
    Caseless,
    Engine,
    Evidence,
    Ledger,
    Masked,
    Raw,
    Record,
    Rulebook,
    Subject,
    Table,
    Unknown,
    hookimpl,
)

U, V = Unknown("u is hidden"), Unknown("v is hidden")
MANIFEST = """\
name: house
version: 1.0.0
description: Rules on things.
baselines:
  main: {pipeline: things, file: baseline.yaml}
"""
MESSAGES = 'expected "e"\n  observed "o"\n  fix "f"'
WORDS_ONLY = Masked(lambda name: name if name.isalpha() else "*")


class Part(Record, frozen=True):
    label: str = "part"
    """What it is called."""
    size: int | None = 1
    token: Raw[str] = "part-secret"
    name: Annotated[str, WORDS_ONLY] = "k"


class Thing(Subject, frozen=True):
    """Something to judge."""

    operation: str = "GET /things"
    a: bool | Unknown = True
    b: bool | Unknown = True
    n: float | Unknown = 1
    m: float | Unknown = 2
    maybe: int | Unknown | None = None
    word: str | Unknown = "word"
    note: str | None = None
    code: str = "a fact named like a clause"
    colour: Literal["red", "green"] = "red"
    colours: tuple[Literal["red", "green"], ...] = ()
    shade: Literal["dark", None] = None
    numbers: tuple[int | Unknown, ...] | Unknown = ()
    words: tuple[str, ...] = ()
    table: Table[str | Unknown] | Unknown = Table()
    part: Part | None = None
    parts: tuple[Part, ...] = ()
    secret: Raw[str] = "secret"
    secrets: tuple[Raw[str], ...] = ()
    optional_secret: Raw[str] | None = None
    vault: Raw[Table[str]] = Table()
    sealed: Raw[tuple[Part, ...]] = ()
    name: Annotated[str, WORDS_ONLY] | Unknown = "k"
    names: Annotated[Table[int], WORDS_ONLY] = Table()
    folded: Caseless[str] = "k"
    folded_table: Caseless[Table[str | Unknown]] = Table()
    folded_words: Caseless[tuple[str, ...]] = ()


def report_of(rulebook, things, complete=True):
    ledger = Ledger(rulebook)
    for position, thing in enumerate(things):
        ledger.record((thing,), position)
    return ledger.report({"complete": complete}, lambda position: Evidence("things", position))


def judge_things(engine, rulebook, document):
    def thing(name, facts):
        return Thing(operation=name, **{k: tuple(v) if isinstance(v, list) else v for k, v in facts.items()})

    return report_of(rulebook, [thing(*entry) for entry in document.items()])


class Workshop:
    @hookimpl
    def wireproof_subjects(self):
        return {"thing": Thing}

    @hookimpl
    def wireproof_pipelines(self):
        return {"things": judge_things}


ENGINE = Engine([Workshop()])


def rule(*clauses, id="T-1", level="must", fault="set one.n = 0"):
    """A rule whose given clauses start on its line 3, column 3. Messages are filled in if it has none."""
    messages = [] if any("observed" in clause for clause in clauses) else [MESSAGES]
    lines = [f'rule {id} high {level} on thing "Title"', 'spec "Spec"', *clauses, *messages, f"fault {fault}"]
    return "\n  ".join(lines) + "\n"


def write_pack(folder, rules, manifest=MANIFEST, baseline="one: {n: 1}"):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {"pack.yaml": manifest, "house.rules": rules, "baseline.yaml": baseline}.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def rulebook(rules, engine=ENGINE):
    with TemporaryDirectory() as folder:
        return Rulebook([engine.pack(write_pack(Path(folder), rules))])


def evaluator(expression):
    book = rulebook(f"let result on thing = ({expression})\n" + rule("require a"))
    return lambda thing: book.value("result", thing)
