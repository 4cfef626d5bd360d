"""Judges the traffic again to find a finding, and reads the exchange behind it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from wireproof import Engine, Evidence, InputError, Outcome, Pack, Rule
from wireproof_plugins.builtin.drift.show.masks import Masks
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.matching.kinds import CONTRACT_SUBJECTS, traffic_kinds
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import AUDIT_PACKS, DRIFT_PACKS, Inputs, Setup
from wireproof_plugins.lib.traffic.captures import rereadable

_EXAMPLE = "RS-005-6c5ff5739684"


class Traffic:
    """Captures that can be read several times. What comes through a pipe is held in memory."""

    def __init__(self, inputs: Inputs) -> None:
        self.pieces = rereadable(inputs.open_traffic())
        self.sources = list(dict.fromkeys(piece.source for piece in self.pieces()))

    def record(self, wanted: Evidence, masks: Masks) -> Exchange | Malformed:
        """Also shows `masks` the other requests of the capture."""
        found, count = None, 0
        for piece in (each for each in self.pieces() if each.source == wanted.source):
            for record in piece.records():
                found = record if count == wanted.entry else found
                count += 1
                if isinstance(record, Exchange):
                    masks.learn(record)
        if found is None:
            held = counted(count, "entry", "entries")
            raise InputError(
                f"{wanted.source} has {held}, counted from 0, so there is no entry {wanted.entry}"
            )
        return found


class Judged:
    """One run on the traffic."""

    def __init__(self, inputs: Inputs, traffic: Traffic) -> None:
        self._run = LiveRun(Setup(inputs))
        self._run.read(traffic.pieces(), jobs=inputs.jobs, cluster=inputs.cluster)
        self.rules = self._run.setup.rulebook.rules
        self.report = self._run.report()

    def named(self, name: str) -> list[Outcome]:
        """The outcome with this id, or else those of this cause."""
        outcomes = self.report.outcomes
        own = [each for each in outcomes if name == each.id or name in each.former_ids]
        return own or [each for each in outcomes if each.cause == name]

    def of_entry(self, seen: Evidence, record: Exchange | Malformed) -> list[Outcome]:
        """Its findings and doubts. A report keeps only the first entries of each, so it is judged again."""
        again = {each.id for each in self._run.feed(record)}
        outcomes = self.report.findings + self.report.unverified
        return [
            each for each in outcomes if each.id in again or any(is_same(seen, one) for one in each.evidence)
        ]


def is_same(one: Evidence, other: Evidence) -> bool:
    return (one.source, one.entry) == (other.source, other.entry)


def runs_for(name: str, inputs: Inputs, packs: Sequence[str]) -> Iterator[Inputs]:
    """The runs that may have given an id. `audit` knows no contract, so it names operations otherwise."""
    pack, rule = _rule_of(inputs.engine, name, packs)
    if rule.kind not in (*CONTRACT_SUBJECTS, *traffic_kinds(inputs.engine)):
        raise InputError(f"{rule.id} does not judge traffic, so no exchange is behind it")
    if rule.kind in CONTRACT_SUBJECTS and not inputs.api:
        raise InputError(f"{rule.id} needs the contract: give it before the traffic")
    inputs = replace(inputs, packs=[f"{pack.folder}:partial"])
    if inputs.api:
        yield inputs
    if rule.kind not in CONTRACT_SUBJECTS:
        yield replace(inputs, api=None)


def _rule_of(engine: Engine, name: str, packs: Sequence[str]) -> tuple[Pack, Rule]:
    rule_id, known = name.rpartition("-")[0], set[str]()
    for pack in chain(engine.rulebook(packs).packs, _installed(engine)):
        for rule in pack.rules:
            if rule.id == rule_id:
                return pack, rule
            known.add(rule.id)
    if name.upper() in known:
        raise InputError(f"{name} is a rule; --id takes what a report prints in brackets, such as {_EXAMPLE}")
    if rule_id:
        raise InputError(f"no installed rule is named '{rule_id}'; name its pack with --pack")
    raise InputError(f"'{name}' is no id of a finding or cause, such as {_EXAMPLE}")


def _installed(engine: Engine) -> Iterator[Pack]:
    """Each is loaded only when it is reached, and one that is broken is passed over."""
    for name in sorted(engine.packs, key=lambda name: name not in (*DRIFT_PACKS, *AUDIT_PACKS)):
        with suppress(InputError):
            yield engine.pack(name)
