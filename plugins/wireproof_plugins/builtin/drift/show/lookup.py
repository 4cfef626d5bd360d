"""Judges the traffic again to find a finding, and reads the exchange behind it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from wireproof import Engine, Evidence, InputError, Outcome, Pack, Rule
from wireproof_plugins.builtin.drift.show.masks import Masks
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.matching.audit import DEFAULT_PACKS as AUDIT_PACKS
from wireproof_plugins.lib.matching.drift import DEFAULT_PACKS as DRIFT_PACKS
from wireproof_plugins.lib.matching.drift import drift_rulebook
from wireproof_plugins.lib.matching.kinds import CONTRACT_SUBJECTS, traffic_kinds
from wireproof_plugins.lib.matching.live import LiveRun
from wireproof_plugins.lib.matching.matcher import Matcher
from wireproof_plugins.lib.matching.survey import TrafficSurvey
from wireproof_plugins.lib.traffic.captures import Piece, open_captures

_EXAMPLE = "RS-005-6c5ff5739684"


class Traffic:
    """Captures that can be read several times. What comes through a pipe is held in memory."""

    def __init__(self, engine: Engine, sources: Sequence[str], contract: str | None) -> None:
        self._pieces = open_captures(engine, sources, besides=Path(contract) if contract else None)
        self._held = {piece.number: list(piece.pipe) for piece in self._pieces if piece.pipe}
        self.sources = list(dict.fromkeys(piece.source for piece in self._pieces))

    def pieces(self) -> list[Piece]:
        return [
            replace(piece, pipe=iter(self._held[piece.number])) if piece.pipe else piece
            for piece in self._pieces
        ]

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

    def __init__(self, survey: TrafficSurvey, traffic: Traffic, **workers: Any) -> None:
        self.survey, self._run = survey, LiveRun(survey)
        self._run.read(traffic.pieces(), **workers)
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


def default_survey(engine: Engine, matcher: Matcher | None, packs: Sequence[str]) -> TrafficSurvey:
    """That of `drift` or, with no contract, of `audit`."""
    rulebook = (
        drift_rulebook(engine, packs)
        if matcher
        else engine.rulebook(packs, traffic_kinds(engine), AUDIT_PACKS)
    )
    return TrafficSurvey(engine, rulebook, matcher)


def surveys_for(
    engine: Engine, name: str, matcher: Matcher | None, packs: Sequence[str]
) -> Iterator[TrafficSurvey]:
    """The runs that may have given an id. `audit` knows no contract, so it names operations otherwise."""
    pack, rule = _rule_of(engine, name, packs)
    if rule.kind not in (*CONTRACT_SUBJECTS, *traffic_kinds(engine)):
        raise InputError(f"{rule.id} does not judge traffic, so no exchange is behind it")
    if rule.kind in CONTRACT_SUBJECTS and not matcher:
        raise InputError(f"{rule.id} needs the contract: give it before the traffic")
    choice = [f"{pack.folder}:partial"]
    if matcher:
        yield default_survey(engine, matcher, choice)
    if rule.kind not in CONTRACT_SUBJECTS:
        yield default_survey(engine, None, choice)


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
