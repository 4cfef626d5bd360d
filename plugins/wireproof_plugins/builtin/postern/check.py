"""Probes a runner and judges what it answered."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from ipaddress import ip_address
from urllib.parse import urlsplit

from wireproof import Engine, Evidence, Ledger, Report, Rulebook, Unknown
from wireproof_plugins.api import split_list
from wireproof_plugins.builtin.postern.documents import Schemas
from wireproof_plugins.builtin.postern.probes import Runs, confirm_entitlement, probe_safely
from wireproof_plugins.builtin.postern.session import NEEDS_ORIGIN, NEEDS_TOKEN, Exchange, Session
from wireproof_plugins.builtin.postern.settings import Settings
from wireproof_plugins.builtin.postern.subjects import Answer, Probe, Verb
from wireproof_plugins.builtin.postern.transport import Reply, Silence, Wire

_ASKED = "Access-Control-Request-Headers"
_MAY_GO_UNHEARD = ("unauthenticated", "held_open", "overlap", "abandoned")


def check(engine: Engine, url: str, rulebook: Rulebook, settings: Settings, schemas: Schemas) -> Report:
    remote = _is_remote(url)
    with closing(Wire(url, settings.waits.after_ending)) as wire:
        session = Session(wire, settings, schemas)
        probe_safely(session, url, remote)
        Runs(session).probe()
        confirm_entitlement(session)
    own_pack = Rulebook([engine.pack("postern")])  # selected or not
    subjects = list(_subjects(session, remote))
    levels = {subject.operation: own_pack.value("owed_from_level", subject) for subject in subjects}
    ledger = Ledger(rulebook)
    sent: list[Exchange] = []
    for exchange, subject in zip(session.exchanges, subjects, strict=True):
        if exchange.reply:
            ledger.record((subject,), len(sent))
            sent.append(exchange)
        else:
            ledger.record_whole(subject)
    gap = next(_gaps(session), None)
    report = ledger.report({"complete": gap is None}, lambda entry: Evidence("requests", entry))
    if gap is None and "postern" not in rulebook.pack_names:
        gap = Unknown("the pack `postern` was not selected", cause="pack-not-selected")
    return report.with_details(
        target=url,
        schema_source=schemas.source,
        declared_level=None if isinstance(session.level, Unknown) else session.level,
        owed_from_level={name: level for name, level in sorted(levels.items()) if isinstance(level, int)},
        aborted=None if gap is None else gap.reason,
        runs=sum(exchange.started_agent for exchange in sent),
        requests=[
            {"operation": each.request.operation, "about": each.request.label, "status": each.status}
            for each in sent
        ],
    )


def _is_remote(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return not f".{host.rstrip('.')}".endswith(".localhost")
    return not (address.is_loopback or address.is_unspecified)


def _gaps(session: Session) -> Iterator[Unknown]:
    """What leaves conformance open even though nothing fails."""
    if isinstance(session.level, Unknown):
        yield session.level
    for exchange in session.exchanges:
        if exchange.request.probe not in _MAY_GO_UNHEARD:
            if exchange.unfinished is not None:
                yield exchange.unfinished
            elif exchange.status == 401:
                yield NEEDS_TOKEN


def _subjects(session: Session, remote: bool) -> Iterator[Probe]:
    granted, authenticates = _granted(session), _authenticates(session)
    run_ids = Counter(each.run_id for each in session.exchanges if each.started_agent and each.run_id)
    for exchange in session.exchanges:
        request, reply, answer = exchange.request, exchange.reply, exchange.answer
        too_few = (
            answer
            if isinstance(answer, Unknown)
            else Unknown("fewer than two runs gave a `run_id`", cause="too-few-run-ids")
        )
        yield Probe(
            operation=request.operation,
            probe=request.probe,
            label=request.label,
            method=request.method,
            verb=request.verb,
            origin_kind=request.origin,
            origin=session.origin(request.origin),
            asked=tuple(split_list(request.headers.get(_ASKED, ""))),
            defaulted=request.defaulted,
            key_was_refused=request.key_was_refused,
            status=session.status,
            describe=session.describe,
            entitlement=session.entitlement,
            remote=remote,
            authenticates=authenticates,
            any_origin=session.settings.any_origin,
            granted=granted,
            verb_may_be_declared=request.verb in session.verbs,
            broken_statuses=_broken_statuses(session, request.verb),
            answered=isinstance(reply, Reply),
            silence=reply.kind
            if isinstance(reply, Silence) and reply.kind != "unreachable"
            else (answer if isinstance(answer, Unknown) else None),
            answer=answer,
            differs_in=exchange.differs_in,
            cured_by=exchange.cured_by,
            run_id_uses=run_ids[exchange.run_id] if exchange.run_id and run_ids.total() > 1 else too_few,
            run_timing=exchange.timing,
            state_after=exchange.state_after,
        )


def _broken_statuses(session: Session, verb: Verb) -> tuple[int, ...]:
    broken = (
        each for each in session.exchanges if (each.request.probe, each.request.verb) == ("broken", verb)
    )
    return tuple(sorted({each.status for each in broken if each.status}))


def _granted(session: Session) -> bool | Unknown:
    if not session.settings.origin:
        return NEEDS_ORIGIN
    answers = (each.answer for each in session.exchanges if each.request.origin == "allowed")
    return any(
        isinstance(answer, Answer) and answer.cors.origin is not None for answer in answers
    ) or Unknown(
        "the runner grants this origin nothing; give an --origin that it allows", cause="origin-not-granted"
    )


def _authenticates(session: Session) -> bool | Unknown:
    if not any(each.status == 401 and each.request.method != "OPTIONS" for each in session.exchanges):
        return False
    # A runner may list only the headers that it is asked for, and the preflights came before any POST.
    asked = any("authorization" in each.request.headers.get(_ASKED, "") for each in session.exchanges)
    return asked or NEEDS_TOKEN
