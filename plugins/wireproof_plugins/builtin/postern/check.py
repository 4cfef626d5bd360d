"""Runs a whole Postern check: it probes the runner, builds a subject for each request, and judges them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from ipaddress import ip_address
from urllib.parse import urlsplit

from wireproof import Engine, Evidence, Ledger, Report, Rulebook, Unknown
from wireproof_plugins.api import split_list
from wireproof_plugins.builtin.postern.documents import PosternSchemas
from wireproof_plugins.builtin.postern.probes import RunProbes, confirm_entitlement, probe_safely
from wireproof_plugins.builtin.postern.session import NEEDS_ORIGIN, NEEDS_TOKEN, ProbeExchange, ProbeSession
from wireproof_plugins.builtin.postern.settings import CheckSettings
from wireproof_plugins.builtin.postern.subjects import Probe, RunnerAnswer, Verb
from wireproof_plugins.builtin.postern.transport import NoReply, RunnerReply, RunnerTransport

_REQUEST_HEADERS = "Access-Control-Request-Headers"
_PROBES_THAT_NEED_NO_ANSWER = ("unauthenticated", "held_open", "overlap", "abandoned")


def check(
    engine: Engine,
    url: str,
    rulebook: Rulebook,
    settings: CheckSettings,
    schemas: PosternSchemas,
    *,
    remote: bool = False,
) -> Report:
    """Probe the runner at `url` and return the report. `remote` overrides a loopback address."""
    remote = remote or _is_remote(url)
    with closing(RunnerTransport(url, settings.waits.after_ending)) as transport:
        session = ProbeSession(transport, settings, schemas)
        probe_safely(session, url, remote)
        RunProbes(session).probe()
        confirm_entitlement(session)
    # This pack says from which Postern level a runner must answer each probe, even if it is not selected.
    postern_pack = Rulebook([engine.pack("postern")])
    subjects = list(_build_subjects(session, remote))
    levels = {subject.operation: postern_pack.value("owed_from_level", subject) for subject in subjects}
    ledger = Ledger(rulebook)
    sent: list[ProbeExchange] = []
    for exchange, subject in zip(session.exchanges, subjects, strict=True):
        if exchange.reply:
            ledger.record((subject,), len(sent))
            sent.append(exchange)
        else:
            ledger.record_whole(subject)  # It was never sent, so no request is its evidence.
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
            {
                "operation": exchange.request.operation,
                "about": exchange.request.label,
                "status": exchange.status,
            }
            for exchange in sent
        ],
    )


def _is_remote(url: str) -> bool:
    """True if the URL's host is not this machine."""
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return not f".{host.rstrip('.')}".endswith(".localhost")
    return not (address.is_loopback or address.is_unspecified)


def _gaps(session: ProbeSession) -> Iterator[Unknown]:
    """Yield each reason why conformance stays unknown even if no rule fails."""
    if isinstance(session.level, Unknown):
        yield session.level
    for exchange in session.exchanges:
        if exchange.request.probe not in _PROBES_THAT_NEED_NO_ANSWER:
            if exchange.unfinished is not None:
                yield exchange.unfinished
            elif exchange.status == 401:
                yield NEEDS_TOKEN


def _build_subjects(session: ProbeSession, remote: bool) -> Iterator[Probe]:
    """Yield one subject for each request, whether it was sent or withheld."""
    granted, authenticates = _grants_origin(session), _authenticates(session)
    run_ids = Counter(
        exchange.run_id for exchange in session.exchanges if exchange.started_agent and exchange.run_id
    )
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
            asked=tuple(split_list(request.headers.get(_REQUEST_HEADERS, ""))),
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
            answered=isinstance(reply, RunnerReply),
            silence=reply.kind
            if isinstance(reply, NoReply) and reply.kind != "unreachable"
            else (answer if isinstance(answer, Unknown) else None),
            answer=answer,
            differs_in=exchange.differs_in,
            cured_by=exchange.cured_by,
            run_id_uses=run_ids[exchange.run_id] if exchange.run_id and run_ids.total() > 1 else too_few,
            run_timing=exchange.timing,
            state_after=exchange.state_after,
        )


def _broken_statuses(session: ProbeSession, verb: Verb) -> tuple[int, ...]:
    """Return the statuses with which the verb answered a request whose JSON was cut short."""
    broken = (
        exchange
        for exchange in session.exchanges
        if (exchange.request.probe, exchange.request.verb) == ("broken", verb)
    )
    return tuple(sorted({exchange.status for exchange in broken if exchange.status}))


def _grants_origin(session: ProbeSession) -> bool | Unknown:
    """True if some answer grants the origin of `--origin`. Otherwise it is unknown."""
    if not session.settings.origin:
        return NEEDS_ORIGIN
    answers = (exchange.answer for exchange in session.exchanges if exchange.request.origin == "allowed")
    return any(
        isinstance(answer, RunnerAnswer) and answer.cors.origin is not None for answer in answers
    ) or Unknown(
        "the runner grants this origin nothing; give an --origin that it allows", cause="origin-not-granted"
    )


def _authenticates(session: ProbeSession) -> bool | Unknown:
    """True if the runner asks for a token, and unknown if no preflight asked to send one."""
    if not any(
        exchange.status == 401 and exchange.request.method != "OPTIONS" for exchange in session.exchanges
    ):
        return False
    # Rules use this to require Authorization among the headers that a preflight allows. A runner may allow
    # only those that it is asked for, so the rule can be judged only if some preflight asked for this one.
    asked = any(
        "authorization" in exchange.request.headers.get(_REQUEST_HEADERS, "")
        for exchange in session.exchanges
    )
    return asked or NEEDS_TOKEN
