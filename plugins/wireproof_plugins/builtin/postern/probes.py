"""The probes that cannot start the agent: reads, preflights, then bodies that no runner can run."""

from dataclasses import replace
from secrets import token_hex

from wireproof import Unknown, UnreachableError
from wireproof_plugins.builtin.postern.exchanges import JSON, LEVEL_OF_VERB, Request
from wireproof_plugins.builtin.postern.inputs import BROKEN, EMPTY, SHAPE
from wireproof_plugins.builtin.postern.session import NEEDS_ORIGIN, Session
from wireproof_plugins.builtin.postern.subjects import OriginKind, Status, Verb
from wireproof_plugins.builtin.postern.wire import Silence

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
