"""Chooses the requests that test a Postern runner: first the safe ones, then those that need `--execute`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from secrets import token_hex
from time import monotonic, sleep
from uuid import uuid4

from wireproof import Unknown, UnreachableError
from wireproof_plugins.api import parse_content_type
from wireproof_plugins.builtin.postern.answers import QUICK
from wireproof_plugins.builtin.postern.inputs import (
    BROKEN,
    EMPTY,
    SHAPE,
    Values,
    body_of,
    mistakes,
    other_values,
    valid_values,
)
from wireproof_plugins.builtin.postern.session import (
    JSON,
    JSON_UTF8,
    LEVEL_OF_VERB,
    NEEDS_EXECUTE,
    NEEDS_ORIGIN,
    Exchange,
    Request,
    Session,
)
from wireproof_plugins.builtin.postern.subjects import (
    Cure,
    OriginKind,
    ProbeName,
    RunEnd,
    State,
    Status,
    Timing,
    Verb,
)
from wireproof_plugins.builtin.postern.transport import OUT_OF_TIME, Line, Reply, Silence

_READS: tuple[Verb, ...] = ("status", "describe")
_ORIGINS: dict[OriginKind, str] = {
    "stranger": "from an unknown origin",
    "null": "from the origin null",
    "allowed": "from the allowed origin",
    "lookalike": "from a lookalike of the allowed origin",
}


def probe_safely(session: Session, url: str, remote: bool) -> None:
    _read(session, url)
    _preflight(session)
    for verb in LEVEL_OF_VERB:
        _post_broken(session, verb)
    if remote or session.settings.token or any(exchange.status == 401 for exchange in session.exchanges):
        for verb in session.verbs:
            bare = Request("unauthenticated", "POST", verb, "no token", BROKEN, with_token=False)
            session.send(bare)
            session.send(
                replace(bare, label="a wrong token", headers={"Authorization": f"Bearer {token_hex()}"})
            )
    for verb in _READS:
        session.send(Request("wrong_method", "POST", verb, "truncated JSON", BROKEN))
    for verb in session.verbs:
        session.send(Request("shape", "POST", verb, "inputs as a string", SHAPE))
    for verb in session.verbs:
        session.send(Request("empty", "POST", verb, "empty inputs", EMPTY))


def confirm_entitlement(session: Session) -> None:
    """A refusal that contradicts `status` proves nothing if the entitlement has changed since."""
    if isinstance(before := session.status, Unknown) or before.entitlement == "not_required":
        return
    statuses = {
        exchange.status
        for exchange in session.exchanges
        if exchange.request.method == "POST" and exchange.request.verb in session.verbs
    } - {None, 401, 503}
    agrees = {"active": 403 not in statuses, "revoked": statuses <= {403}, "unknown": not statuses}
    if not agrees.get(str(before.entitlement), True):
        after = session.status_now()
        if not isinstance(after, Status) or _standing(after) != _standing(before):
            session.entitlement = Unknown(
                "the entitlement changed during the check; run it again", cause="entitlement-changed"
            )


def _standing(status: Status) -> object:
    return status.entitlement, status.seconds_stale is None


def _read(session: Session, url: str) -> None:
    status = session.send(Request("status", "GET", "status"))
    if isinstance(status.reply, Silence):
        raise UnreachableError(f"cannot reach a runner at {url}: {status.reply.reason}")
    describe = session.send(Request("describe", "GET", "describe"))
    session.learn(status, describe)
    unread = session.describe if isinstance(session.describe, Unknown) else None
    session.send(Request("describe_again", "GET", "describe", "a second time"), unless=unread, first=describe)
    session.send(Request("unknown_path", "GET", "no-such-verb"))
    for origin in _ORIGINS:
        for verb in _READS:
            _send_from(session, origin, Request("read", "GET", verb))


def _preflight(session: Session) -> None:
    has_token = session.settings.token or any(exchange.status == 401 for exchange in session.exchanges)
    for verb in (*_READS, *LEVEL_OF_VERB):
        posts = verb in LEVEL_OF_VERB
        asked = {
            "authorization": has_token,
            "content-type": True,
            "idempotency-key": posts and session.idempotent,
        }
        headers = {
            "Access-Control-Request-Method": "POST" if posts else "GET",
            "Access-Control-Request-Headers": ",".join(name for name, needed in asked.items() if needed),
        }
        for origin in _ORIGINS:
            _send_from(
                session, origin, Request("preflight", "OPTIONS", verb, headers=headers, with_token=False)
            )


def _post_broken(session: Session, verb: Verb) -> None:
    broken = Request("broken", "POST", verb, "truncated JSON", BROKEN)
    plain = replace(
        broken, probe="plain_text", label="truncated JSON as text/plain", content_type="text/plain"
    )
    session.send(broken)
    session.send(plain)
    if verb not in session.verbs:
        return
    session.send(replace(broken, label="truncated JSON with no charset", content_type=JSON))
    held = replace(plain, probe="held_open", label="text/plain, held open", headers={"Content-Length": "64"})
    session.send(held, seconds=session.settings.waits.held_open)
    for origin in _ORIGINS:
        if origin != "lookalike":
            _send_from(session, origin, broken)


def _send_from(session: Session, origin: OriginKind, request: Request) -> None:
    request = replace(request, origin=origin, label=f"{request.label} {_ORIGINS[origin]}".strip())
    session.send(request, unless=None if session.origin(origin) else NEEDS_ORIGIN)


_MEDIA_TYPES = ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x", None)
_MISTAKES: tuple[ProbeName, ...] = ("omitted", "out_of_bounds", "wrong_type")
_REFUSALS = (400, 409, 415)
_POLL_SECONDS = 0.05


class Runs:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._waits = waits = session.settings.waits
        inputs, status = session.inputs, session.status
        values = (
            inputs if isinstance(inputs, Unknown) else valid_values(inputs, session.settings.inputs or {})
        )
        self._values: Values = {} if isinstance(values, Unknown) else values
        doubts = (None if session.settings.execute else NEEDS_EXECUTE, session.level, values)
        self._doubt = next((doubt for doubt in doubts if isinstance(doubt, Unknown)), None)
        """Why no further run can show anything."""
        limit = status.max_run_seconds if isinstance(status, Status) else None
        self._limit = limit if isinstance(limit, int) else None
        allowed = self._limit + waits.overrun if self._limit else waits.run
        self._seconds = min(allowed, waits.longest_run)
        if session.settings.timeout:
            self._seconds = (
                min(allowed, session.settings.timeout) if self._limit else session.settings.timeout
            )

    def probe(self) -> None:
        verbs = self._session.verbs
        if not verbs:
            return
        first = self._first_run()
        second = self._valid(self._request("valid", verbs[-1], "valid inputs, no charset", content_type=JSON))
        if not any(run.executed or run.status == 424 for run in (first, second)) and self._doubt is None:
            self._doubt = Unknown(
                "no valid request got through, so a refusal would prove nothing", cause="no-valid-request"
            )
        self._refusals()
        if self._session.idempotent or isinstance(self._session.status, Unknown):
            self._repeats(first)
        self._interruptions(first)

    def _request(
        self, probe: ProbeName, verb: Verb, label: str, *, content_type: str | None = JSON_UTF8
    ) -> Request:
        origin: OriginKind = "allowed" if probe == "valid" else "none"
        return Request(probe, "POST", verb, label, body_of(self._values), content_type, origin)

    def _send(
        self, request: Request, *, unless: Unknown | None = None, first: Exchange | None = None
    ) -> Exchange:
        doubt = unless if self._doubt is None else self._doubt
        return self._session.send(request, unless=doubt, seconds=self._seconds, first=first)

    def _first_run(self) -> Exchange:
        """With a key that a 400 has used, if keys are honoured: that must not have bound it."""
        request = self._request("valid", "run", "valid inputs")
        if self._session.idempotent:
            request = _with_new_key(request)
            refusal = self._send(
                Request("keyed_refusal", "POST", "run", "a key", SHAPE, headers=request.headers)
            )
            request = replace(request, key_was_refused=refusal.status == 400)
        return self._valid(request)

    def _valid(self, request: Request) -> Exchange:
        """A refusal costs nothing, so it is followed up: did the key or the charset cause it?"""
        exchange = self._send(request)
        cures: tuple[Cure, ...] = ("key", "charset") if request.key_was_refused else ("charset",)
        for cure in cures:
            if exchange.status not in _REFUSALS:
                break
            refused, request = exchange, _cured(request, cure)
            refused.request = replace(refused.request, probe="attempt")
            exchange = self._send(request)
            if exchange.executed or exchange.status == 424:
                refused.cured_by = cure
            else:
                refused.cured_by = exchange.cured_by = Unknown(
                    "valid inputs were refused; give --inputs", cause="inputs-refused"
                )
        exchange.timing = self._timing(exchange)
        return exchange

    def _timing(self, exchange: Exchange) -> Timing | Unknown:
        reply = exchange.reply
        seconds = reply.seconds if isinstance(reply, Reply) else self._seconds
        end: RunEnd
        if exchange.code == "run_timeout" or exchange.status == 504:
            end = "stopped"
        elif exchange.timed_out or exchange.unfinished is OUT_OF_TIME:
            end, seconds = "given up", self._seconds
        elif exchange.executed:
            end = "finished"
        else:
            return _no_run(exchange)
        waits = self._waits
        return Timing(
            end=end, seconds=seconds, limit=self._limit or None, slow=waits.slow, overrun=waits.overrun
        )

    def _refusals(self) -> None:
        inputs, verbs = self._session.inputs, self._session.verbs
        for media_type in _MEDIA_TYPES:
            name = parse_content_type(media_type).media_type if media_type else "no media type"
            for verb in verbs:
                self._send(
                    self._request("media_type", verb, f"valid inputs as {name}", content_type=media_type)
                )
        if isinstance(inputs, Unknown):
            for probe in _MISTAKES:
                self._send(self._request(probe, "run", "any input"))
            return
        for probe, label, values, defaulted in mistakes(inputs, self._values):
            for verb in verbs:
                self._send_values(replace(self._request(probe, verb, label), defaulted=defaulted), values)

    def _send_values(
        self, request: Request, values: Values | Unknown, first: Exchange | None = None
    ) -> Exchange:
        if isinstance(values, Unknown):
            return self._send(request, unless=values)
        return self._send(replace(request, body=body_of(values)), first=first)

    def _repeats(self, first: Exchange) -> None:
        if not first.executed and self._doubt is None:
            self._doubt = _no_run(first)
        inputs = self._session.inputs
        again = replace(
            first.request, probe="repeat", label="the same key", origin="none", key_was_refused=False
        )
        self._send(again, first=first)
        reordered = body_of(dict(reversed(self._values.items())), indent=2)
        self._send(
            replace(again, probe="reordered", label="the same key, respaced", body=reordered), first=first
        )
        if "stream" in self._session.verbs:
            self._send(replace(again, probe="other_verb", verb="stream"), first=first)
        others = inputs if isinstance(inputs, Unknown) else other_values(inputs, self._values)
        conflict = self._send_values(replace(again, probe="conflict", label="other inputs"), others, first)
        self._send(
            replace(again, probe="after_conflict", label="the same key, after a 409"),
            unless=None if conflict.status == 409 else Unknown("no request got a 409", cause="no-conflict"),
            first=first,
        )

    def _interruptions(self, first: Exchange) -> None:
        """One more run, if runs are long: a second is tried beside it, and then its client leaves."""
        session = self._session
        accepted = first.request.content_type
        request = self._request("abandoned", "run", "a run whose client leaves", content_type=accepted)
        overlap = replace(request, probe="overlap", label="a second run at once")
        doubt = session.objection(request) if self._doubt is None else self._doubt
        if doubt is None and not (isinstance(first.reply, Reply) and first.executed):
            doubt = _no_run(first)
        if doubt is None and isinstance(first.reply, Reply) and first.reply.seconds < self._waits.long_run:
            doubt = QUICK
        if doubt is not None:
            session.send(request, unless=doubt).state_after = doubt
            session.send(overlap, unless=doubt)
            return
        line = Line()
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(session.transmit, request, self._seconds, line)
            try:
                while (state := self._state()) != "running" and not run.done():
                    sleep(_POLL_SECONDS)
                doubt = (
                    None
                    if state == "running"
                    else Unknown("`status` never showed the run as `running`", cause="never-running")
                )
                declared = (
                    isinstance(session.status, Status) and session.status.max_concurrent_runs is not None
                )
                needless = (
                    Unknown("`max_concurrent_runs` is declared", cause="concurrency-declared")
                    if declared
                    else doubt
                )
                session.send(overlap, unless=needless, seconds=self._waits.soon)
                doubt = QUICK if doubt is None and run.done() else doubt
            finally:
                line.cut()
        session.exchanges.append(abandoned := run.result())
        abandoned.state_after = self._settled_state() if doubt is None else doubt

    def _state(self) -> State | Unknown:
        status = self._session.status_now()
        return status if isinstance(status, Unknown) else status.state

    def _settled_state(self) -> State | Unknown:
        deadline = monotonic() + self._waits.soon
        while (state := self._state()) == "running" and monotonic() < deadline:
            sleep(_POLL_SECONDS)
        return state


def _with_new_key(request: Request) -> Request:
    return replace(request, headers={"Idempotency-Key": str(uuid4())}, key_was_refused=False)


def _cured(request: Request, cure: Cure) -> Request:
    request = _with_new_key(request) if request.headers else request
    if cure == "key":
        return replace(request, label=f"{request.label}, a new key")
    other = JSON if request.content_type == JSON_UTF8 else JSON_UTF8
    return replace(request, label=f"valid inputs as {other}", content_type=other)


def _no_run(exchange: Exchange) -> Unknown:
    if isinstance(exchange.answer, Unknown):
        return exchange.answer
    return Unknown(
        f"a valid request got {exchange.status}, so there was no run", cause=f"no-run {exchange.status}"
    )
