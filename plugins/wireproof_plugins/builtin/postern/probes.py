"""Chooses the requests that test a Postern runner: first the safe ones, then those that need `--execute`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from secrets import token_hex
from time import monotonic, sleep
from uuid import uuid4

from wireproof import Unknown, UnreachableError
from wireproof_plugins.api import parse_content_type
from wireproof_plugins.builtin.postern.answers import TOO_QUICK
from wireproof_plugins.builtin.postern.inputs import (
    EMPTY_BODY,
    TRUNCATED_BODY,
    WRONG_SHAPE_BODY,
    InputValues,
    body_of,
    invalid_values,
    other_values,
    valid_values,
)
from wireproof_plugins.builtin.postern.session import (
    JSON,
    JSON_UTF8,
    LEVEL_OF_VERB,
    NEEDS_EXECUTE,
    NEEDS_ORIGIN,
    ProbeExchange,
    ProbeRequest,
    ProbeSession,
)
from wireproof_plugins.builtin.postern.subjects import (
    Cure,
    OriginKind,
    ProbeName,
    RunEnd,
    RunnerStatus,
    RunTiming,
    State,
    Verb,
)
from wireproof_plugins.builtin.postern.transport import OUT_OF_TIME, AbortableConnection, NoReply, RunnerReply

_READ_VERBS: tuple[Verb, ...] = ("status", "describe")
_ORIGIN_LABELS: dict[OriginKind, str] = {
    "stranger": "from an unknown origin",
    "null": "from the origin null",
    "allowed": "from the allowed origin",
    "lookalike": "from a lookalike of the allowed origin",
}

_MEDIA_TYPES = ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x", None)
_INVALID_INPUT_PROBES: tuple[ProbeName, ...] = ("omitted", "out_of_bounds", "wrong_type")
_REFUSALS = (400, 409, 415)
_POLL_SECONDS = 0.05


def probe_safely(session: ProbeSession, url: str, remote: bool) -> None:
    """Send the probes that cannot start the agent: reads, preflights, and bodies that no runner can run."""
    _probe_reads(session, url)
    _probe_preflights(session)
    for verb in LEVEL_OF_VERB:
        _probe_truncated_json(session, verb)
    if remote or session.settings.token or any(exchange.status == 401 for exchange in session.exchanges):
        for verb in session.verbs:
            bare = ProbeRequest("unauthenticated", "POST", verb, "no token", TRUNCATED_BODY, with_token=False)
            session.send(bare)
            session.send(
                replace(bare, label="a wrong token", headers={"Authorization": f"Bearer {token_hex()}"})
            )
    for verb in _READ_VERBS:
        session.send(ProbeRequest("wrong_method", "POST", verb, "truncated JSON", TRUNCATED_BODY))
    for verb in session.verbs:
        session.send(ProbeRequest("shape", "POST", verb, "inputs as a string", WRONG_SHAPE_BODY))
    for verb in session.verbs:
        session.send(ProbeRequest("empty", "POST", verb, "empty inputs", EMPTY_BODY))


def confirm_entitlement(session: ProbeSession) -> None:
    """Read `status` again if an answer contradicts it, since the entitlement may have changed meanwhile."""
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
        if not isinstance(after, RunnerStatus) or _entitlement_state(after) != _entitlement_state(before):
            session.entitlement = Unknown(
                "the entitlement changed during the check; run it again", cause="entitlement-changed"
            )


def _entitlement_state(status: RunnerStatus) -> object:
    """Return the entitlement's state, and whether it was never checked."""
    return status.entitlement, status.seconds_stale is None


def _probe_reads(session: ProbeSession, url: str) -> None:
    """GET `status` and `describe` to learn what the runner declares, and then from each origin."""
    status = session.send(ProbeRequest("status", "GET", "status"))
    if isinstance(status.reply, NoReply):
        raise UnreachableError(f"cannot reach a runner at {url}: {status.reply.reason}")
    describe = session.send(ProbeRequest("describe", "GET", "describe"))
    session.learn(status, describe)
    unread = session.describe if isinstance(session.describe, Unknown) else None
    session.send(
        ProbeRequest("describe_again", "GET", "describe", "a second time"), unless=unread, first=describe
    )
    session.send(ProbeRequest("unknown_path", "GET", "no-such-verb"))
    for origin in _ORIGIN_LABELS:
        for verb in _READ_VERBS:
            _send_from(session, origin, ProbeRequest("read", "GET", verb))


def _probe_preflights(session: ProbeSession) -> None:
    """Send a CORS preflight for every verb from each kind of origin."""
    has_token = session.settings.token or any(exchange.status == 401 for exchange in session.exchanges)
    for verb in (*_READ_VERBS, *LEVEL_OF_VERB):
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
        for origin in _ORIGIN_LABELS:
            _send_from(
                session, origin, ProbeRequest("preflight", "OPTIONS", verb, headers=headers, with_token=False)
            )


def _probe_truncated_json(session: ProbeSession, verb: Verb) -> None:
    """POST truncated JSON to the verb, under several media types and from several origins."""
    broken = ProbeRequest("broken", "POST", verb, "truncated JSON", TRUNCATED_BODY)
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
    for origin in _ORIGIN_LABELS:
        if origin != "lookalike":
            _send_from(session, origin, broken)


def _send_from(session: ProbeSession, origin: OriginKind, request: ProbeRequest) -> None:
    request = replace(request, origin=origin, label=f"{request.label} {_ORIGIN_LABELS[origin]}".strip())
    session.send(request, unless=None if session.origin(origin) else NEEDS_ORIGIN)


class RunProbes:
    """Sends the probes that need `--execute`.

    Two runs of the agent are enough for every rule except those about a slow agent.
    """

    def __init__(self, session: ProbeSession) -> None:
        self._session = session
        self._waits = waits = session.settings.waits
        inputs, status = session.inputs, session.status
        values = (
            inputs if isinstance(inputs, Unknown) else valid_values(inputs, session.settings.inputs or {})
        )
        self._values: InputValues = {} if isinstance(values, Unknown) else values
        obstacles = (None if session.settings.execute else NEEDS_EXECUTE, session.level, values)
        self._obstacle = next((obstacle for obstacle in obstacles if isinstance(obstacle, Unknown)), None)
        """The reason why no further run can show anything, once there is one."""
        limit = status.max_run_seconds if isinstance(status, RunnerStatus) else None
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
        second = self._send_valid(
            self._request("valid", verbs[-1], "valid inputs, no charset", content_type=JSON)
        )
        if not any(run.executed or run.status == 424 for run in (first, second)) and self._obstacle is None:
            self._obstacle = Unknown(
                "no valid request got through, so a refusal would prove nothing", cause="no-valid-request"
            )
        self._probe_refusals()
        if self._session.idempotent or isinstance(self._session.status, Unknown):
            self._probe_repeats(first)
        self._probe_interruptions(first)

    def _request(
        self, probe: ProbeName, verb: Verb, label: str, *, content_type: str | None = JSON_UTF8
    ) -> ProbeRequest:
        origin: OriginKind = "allowed" if probe == "valid" else "none"
        return ProbeRequest(probe, "POST", verb, label, body_of(self._values), content_type, origin)

    def _send(
        self, request: ProbeRequest, *, unless: Unknown | None = None, first: ProbeExchange | None = None
    ) -> ProbeExchange:
        obstacle = unless if self._obstacle is None else self._obstacle
        return self._session.send(request, unless=obstacle, seconds=self._seconds, first=first)

    def _first_run(self) -> ProbeExchange:
        """Run the agent. If the runner honours idempotency keys, use a key that has already got a 400.

        A refused request must not bind its key, so the run must still succeed.
        """
        request = self._request("valid", "run", "valid inputs")
        if self._session.idempotent:
            request = _with_new_key(request)
            refusal = self._send(
                ProbeRequest(
                    "keyed_refusal", "POST", "run", "a key", WRONG_SHAPE_BODY, headers=request.headers
                )
            )
            request = replace(request, key_was_refused=refusal.status == 400)
        return self._send_valid(request)

    def _send_valid(self, request: ProbeRequest) -> ProbeExchange:
        """Send a valid request. If it is refused, retry it to learn if the key or the charset was why."""
        exchange = self._send(request)
        cures: tuple[Cure, ...] = ("key", "charset") if request.key_was_refused else ("charset",)
        for cure in cures:
            if exchange.status not in _REFUSALS:
                break
            refused, request = exchange, _retry_with(request, cure)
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

    def _timing(self, exchange: ProbeExchange) -> RunTiming | Unknown:
        """Return how a run ended and how long it took."""
        reply = exchange.reply
        seconds = reply.seconds if isinstance(reply, RunnerReply) else self._seconds
        end: RunEnd
        if exchange.code == "run_timeout" or exchange.status == 504:
            end = "stopped"
        elif exchange.timed_out or exchange.unfinished is OUT_OF_TIME:
            end, seconds = "given up", self._seconds
        elif exchange.executed:
            end = "finished"
        else:
            return _why_no_run(exchange)
        waits = self._waits
        return RunTiming(
            end=end, seconds=seconds, limit=self._limit or None, slow=waits.slow, overrun=waits.overrun
        )

    def _probe_refusals(self) -> None:
        """Send requests that the runner must refuse for their media type or their inputs."""
        inputs, verbs = self._session.inputs, self._session.verbs
        for media_type in _MEDIA_TYPES:
            name = parse_content_type(media_type).media_type if media_type else "no media type"
            for verb in verbs:
                self._send(
                    self._request("media_type", verb, f"valid inputs as {name}", content_type=media_type)
                )
        if isinstance(inputs, Unknown):
            for probe in _INVALID_INPUT_PROBES:
                self._send(self._request(probe, "run", "any input"))
            return
        for probe, label, values, defaulted in invalid_values(inputs, self._values):
            for verb in verbs:
                self._send_values(replace(self._request(probe, verb, label), defaulted=defaulted), values)

    def _send_values(
        self, request: ProbeRequest, values: InputValues | Unknown, first: ProbeExchange | None = None
    ) -> ProbeExchange:
        if isinstance(values, Unknown):
            return self._send(request, unless=values)
        return self._send(replace(request, body=body_of(values)), first=first)

    def _probe_repeats(self, first: ProbeExchange) -> None:
        """Send the first run's idempotency key again, with the same inputs and with others."""
        if not first.executed and self._obstacle is None:
            self._obstacle = _why_no_run(first)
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

    def _probe_interruptions(self, first: ProbeExchange) -> None:
        """If runs are slow, start one more, try a second beside it, and then hang up on the first."""
        session = self._session
        accepted = first.request.content_type
        request = self._request("abandoned", "run", "a run whose client leaves", content_type=accepted)
        overlap = replace(request, probe="overlap", label="a second run at once")
        obstacle = session.why_withheld(request) if self._obstacle is None else self._obstacle
        if obstacle is None and not (isinstance(first.reply, RunnerReply) and first.executed):
            obstacle = _why_no_run(first)
        if (
            obstacle is None
            and isinstance(first.reply, RunnerReply)
            and first.reply.seconds < self._waits.long_run
        ):
            obstacle = TOO_QUICK
        if obstacle is not None:
            session.send(request, unless=obstacle).state_after = obstacle
            session.send(overlap, unless=obstacle)
            return
        connection = AbortableConnection()
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(session.transmit, request, self._seconds, connection)
            try:
                while (state := self._state()) != "running" and not run.done():
                    sleep(_POLL_SECONDS)
                obstacle = (
                    None
                    if state == "running"
                    else Unknown("`status` never showed the run as `running`", cause="never-running")
                )
                declares_concurrency = (
                    isinstance(session.status, RunnerStatus)
                    and session.status.max_concurrent_runs is not None
                )
                why_no_overlap = (
                    Unknown("`max_concurrent_runs` is declared", cause="concurrency-declared")
                    if declares_concurrency
                    else obstacle
                )
                session.send(overlap, unless=why_no_overlap, seconds=self._waits.soon)
                obstacle = TOO_QUICK if obstacle is None and run.done() else obstacle
            finally:
                connection.abort()
        session.exchanges.append(abandoned := run.result())
        abandoned.state_after = self._settled_state() if obstacle is None else obstacle

    def _state(self) -> State | Unknown:
        status = self._session.status_now()
        return status if isinstance(status, Unknown) else status.state

    def _settled_state(self) -> State | Unknown:
        """Wait briefly for the runner to stop running, and return its state."""
        deadline = monotonic() + self._waits.soon
        while (state := self._state()) == "running" and monotonic() < deadline:
            sleep(_POLL_SECONDS)
        return state


def _with_new_key(request: ProbeRequest) -> ProbeRequest:
    return replace(request, headers={"Idempotency-Key": str(uuid4())}, key_was_refused=False)


def _retry_with(request: ProbeRequest, cure: Cure) -> ProbeRequest:
    """Return the request with a new idempotency key or, for `charset`, with the other JSON media type."""
    request = _with_new_key(request) if request.headers else request
    if cure == "key":
        return replace(request, label=f"{request.label}, a new key")
    other = JSON if request.content_type == JSON_UTF8 else JSON_UTF8
    return replace(request, label=f"valid inputs as {other}", content_type=other)


def _why_no_run(exchange: ProbeExchange) -> Unknown:
    """Return why a valid request did not run the agent."""
    if isinstance(exchange.answer, Unknown):
        return exchange.answer
    return Unknown(
        f"a valid request got {exchange.status}, so there was no run", cause=f"no-run {exchange.status}"
    )
