"""The five agent tools for CORS and caching. Each builds subjects from its arguments and asks a pack."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import formatdate
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from wireproof import (
    Engine,
    Evidence,
    InputError,
    Ledger,
    Outcome,
    Report,
    Rulebook,
    Subject,
    Tool,
    ToolError,
    validate,
)
from wireproof_plugins.builtin.cors_cache.cache import (
    Precondition,
    Reuse,
    Variant,
    VarySelector,
    caching_of,
    stored_of,
    vary_of,
)
from wireproof_plugins.builtin.cors_cache.cors import FORBIDDEN_METHODS, Cors, grant_of, unsafe_names
from wireproof_plugins.lib.http.exchange import join_headers, split_url
from wireproof_plugins.lib.http.fields import (
    date_field,
    entity_tag,
    given_name,
    http_date,
    is_token,
    tag_list,
)
from wireproof_plugins.lib.http.syntax import SPACE, split_list
from wireproof_plugins.lib.tools.calls import Json, built_in_tool

_NORMALISED_METHODS = ("DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT")
_ISO_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):([0-5]\d|60)(?:\.\d+)?Z", re.ASCII)

_BODY_HEADERS = ("content-encoding", "content-language", "content-location", "content-type")
_HEADER_THAT_FIXES = {
    "CORS_MISSING_ALLOW_ORIGIN": "origin",
    "CORS_ORIGIN_MISMATCH": "origin",
    "CORS_WILDCARD_WITH_CREDENTIALS": "origin",
    "CORS_MISSING_ALLOW_CREDENTIALS": "credentials",
    "CORS_MISSING_ALLOW_METHODS": "methods",
    "CORS_MISSING_ALLOW_HEADERS": "headers",
    "CORS_DISALLOWED_HEADER_NOT_EXPOSED": "headers",
}
"""For each failure, the `Access-Control-Allow-` header that would fix it."""

T = TypeVar("T")

_ONE_DAY = 86_400
_UNORDERED_HEADERS = ("accept", "accept-encoding", "accept-language")


class ToolJudge:
    """Judges a tool's subjects with a pack's rules, and reads the pack's lets."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self.judged: list[Subject] = []

    def fired(self, *subjects: Subject) -> list[Outcome]:
        """Judge the subjects, and return the outcomes that are not a PASS and have a public code."""
        self.judged += subjects
        return [
            outcome
            for outcome in self._rulebook.judge(*subjects)
            if outcome.code and outcome.verdict != "PASS"
        ]

    def values(self, subject: Subject, *lets: str) -> dict[str, Any]:
        return {name: self._rulebook.value(name, subject) for name in lets}

    def value(self, subject: Subject, let: str) -> Any:
        return self._rulebook.value(let, subject)

    def findings(self, outcomes: Iterable[Outcome]) -> list[Json]:
        """Describe the outcomes as a tool's JSON does, sorted and with no repeats."""
        distinct = {
            (
                fired.code,
                f"{fired.title}. Expected: {fired.expected}. Observed: {fired.observed}. {fired.fix}.",
                self._rulebook.rules[fired.rule].spec,
            )
            for fired in outcomes
        }
        return [
            {"code": code, "detail": detail, "spec_ref": list(spec)}
            for code, detail, spec in sorted(distinct)
        ]


def _header_lines(value: str | list[str]) -> list[str]:
    """Return the lines of a header, which a caller gives as one string or as a list."""
    return [value] if isinstance(value, str) else value


def _read_header_name(name: str, field: str) -> str:
    if not is_token(name):
        raise ToolError(
            "a header name is a token, with no space or colon", field=field, code="INVALID_HEADER_NAME"
        )
    return name


def _read_headers(owner: Mapping[str, Any], field: str) -> dict[str, str]:
    """Return the headers that `owner` holds under the last key of `field`, by lower-case name."""
    given = owner.get(field.rpartition(".")[2], {})
    return join_headers(
        (_read_header_name(name, f"{field}.{name.lower()}"), line)
        for name, value in given.items()
        for line in _header_lines(value)
    )


def _read_method(method: str, refused: tuple[str, ...] = ()) -> str:
    """Validate a method, and put it in upper case if Fetch does."""
    if not is_token(method) or method.upper() in refused:
        why = (
            "a browser refuses to send this method"
            if is_token(method)
            else "a method is a token, such as GET"
        )
        raise ToolError(why, field="method", code="UNSUPPORTED_METHOD")
    return method.upper() if method.upper() in _NORMALISED_METHODS else method


def _read_origin(url: str, field: str) -> str:
    """Return a URL's origin, as a browser writes it in the Origin header."""
    with suppress(ValueError):
        parts = urlsplit(url.replace("\\", "/"))
        host = (parts.hostname or "").encode("idna").decode()
        host, port = f"[{host}]" if ":" in host else host, "" if parts.port is None else parts.port
        if parts.scheme and (origin := split_url(f"{parts.scheme}://{host}:{port}")[0]):
            return origin
    raise ToolError("expected an http or https URL, such as https://api.example.com", field=field)


def _read_time(text: str, field: str) -> int:
    """Parse an ISO time in UTC or an HTTP date into seconds since 1970."""
    if found := _ISO_TIME.fullmatch(text):
        year, month, day, hour, minute, second = map(int, found.groups())
        with suppress(ValueError):
            return int(datetime(year, month, day, hour, minute, min(second, 59), tzinfo=UTC).timestamp())
    elif (time := http_date(text)) is not None and formatdate(time, usegmt=True) == text.replace(
        ":60 ", ":59 "
    ):
        return time
    raise ToolError(
        "expected a time such as 2026-01-01T00:00:00Z or Thu, 01 Jan 2026 00:00:00 GMT",
        field=field,
        code="INVALID_TIME_FORMAT",
    )


class _Hop(NamedTuple):
    """One request of a fetch that may be redirected, with its response."""

    target: str
    subject: Cors
    hid_origin: bool
    """True if the redirect that led here turned the request's origin into `null`."""


def evaluate_cors(judge: ToolJudge, arguments: Json) -> Json:
    """Answer `cors_evaluate`: whether a browser lets the page read one response."""
    [(_, subject, _)] = _hops(arguments)
    fired = judge.fired(subject)
    wanted = {
        "origin": subject.origin,
        "credentials": "true",
        "methods": subject.method.text,
        "headers": ", ".join(name.text for name in subject.unsafe_headers),
    }
    failed = sorted(
        {_HEADER_THAT_FIXES[outcome.code] for outcome in fired if outcome.code in _HEADER_THAT_FIXES}
    )
    return {
        "decision": _decision(fired),
        "violations": judge.findings(fired),
        "missing_headers": [
            f"access-control-allow-{suffix}"
            for suffix in failed
            if suffix != "credentials" and getattr(subject.grant, suffix) is None
        ],
        "recommended_headers": {f"access-control-allow-{suffix}": wanted[suffix] for suffix in failed},
        "notes": {
            **judge.values(subject, "wildcard_with_credentials", "allow_credentials_null_origin"),
            "max_age_capped_by_client": False,
        },
    }


def simulate_fetch(judge: ToolJudge, arguments: Json) -> Json:
    """Answer `cors_simulate_fetch`: follow a fetch through its redirects until it ends or is blocked."""
    planned = list(_hops(arguments))
    made: list[tuple[_Hop, list[Outcome]]] = []
    for hop in planned:
        made.append((hop, judge.fired(hop.subject)))
        if (decision := _decision(made[-1][1])) == "block":
            break
    last, final = made[-1][0].subject, planned[-1].subject
    passed = decision == "allow"
    page = "null" if arguments.get("origin") is None else planned[0].subject.origin
    return {
        "decision": decision,
        "hops": [
            {
                "url": hop.target,
                "status": hop.subject.status,
                "decision": _decision(fired),
                "violations": judge.findings(fired),
            }
            for hop, fired in made
        ],
        "events": ["origin_set_to_null" for hop, _ in made if hop.hid_origin and last.mode == "cors"],
        "final_type": judge.value(last, "response_type"),
        "visible_headers": list(judge.value(last, "visible_headers")) if passed else [],
        "preflight_occurred": final.preflight
        or any(judge.value(hop.subject, "needs_preflight") for hop, _ in made),
        "preflight_cache_key": sha256(f"{page}\n{planned[0].target}".encode()).hexdigest()[:16],
        "max_age_effective": judge.value(final, "remembered_for") if passed else final.grant.max_age or 0,
    }


def _decision(fired: Sequence[Outcome]) -> str:
    return "block" if any(outcome.level == "must" for outcome in fired) else "allow"


def _hops(arguments: Json) -> Iterator[_Hop]:
    """Yield the request as each URL would get it (Fetch, HTTP-redirect fetch), with that URL's response."""
    method = _read_method(arguments["method"], FORBIDDEN_METHODS)
    target = _read_origin(arguments["url"], "url")
    page = arguments.get("origin")
    page = target if page is None else page if page == "null" else _read_origin(page, "origin")
    sent = _read_headers(arguments, "request_headers")
    answers = {
        f"redirects[{index}]": redirect for index, redirect in enumerate(arguments.get("redirects", ()))
    }
    is_preflight = arguments.get("is_preflight", False)
    origin, foreign, hid_origin, userinfo = page, False, False, False
    for field, answer in (answers | {"response": arguments["response"]}).items():
        foreign |= target != page
        received, redirects = _read_headers(answer, f"{field}.headers"), field in answers
        subject = Cors(
            operation="",
            recorded=False,
            mode=arguments.get("mode", "cors"),
            foreign=foreign,
            origin=origin,
            credentialed=arguments.get("credentials") == "include",
            method=given_name(method),
            unsafe_headers=tuple(map(given_name, unsafe_names(sent))),
            preflight=is_preflight and not redirects,
            unannounced=not is_preflight,
            userinfo=userinfo,
            redirects=redirects,
            status=int(answer["status"]),
            grant=grant_of(received.get, received),
        )
        yield _Hop(target, subject, hid_origin)
        if not redirects:
            return
        previous, target = target, _read_origin(answer["url"], f"{field}.url")
        location = urlsplit(answer["url"].replace("\\", "/"))
        userinfo = bool(location.username or location.password)
        if hid_origin := previous not in (target, page):
            origin = "null"
        if previous != target:
            sent.pop("authorization", None)
        if _turns_into_get(method, answer["status"]):
            method, sent = "GET", {name: value for name, value in sent.items() if name not in _BODY_HEADERS}


def _turns_into_get(method: str, status: int) -> bool:
    return (status in (301, 302) and method == "POST") or (status == 303 and method not in ("GET", "HEAD"))


def evaluate_cache(judge: ToolJudge, arguments: Json) -> Json:
    """Answer `cache_evaluate`: what a shared cache does with a stored response."""
    now, stored = _read_time(arguments["now"], "now"), arguments["stored"]
    stored_at = _read_time(stored["stored_at"], "stored.stored_at")
    headers = _read_headers(arguments, "response_headers")
    # These two are not judged, but a bad name in them is still the caller's mistake.
    _read_headers(arguments, "request_headers")
    _read_headers(stored, "stored.headers")
    if (age := stored.get("age")) is not None:
        headers["age"] = age if isinstance(age, str) else str(int(age))
    reuse = Reuse(
        operation="",
        stored=stored_of(headers, now),
        shared=True,
        drops_fields=False,
        heuristic_limit=_ONE_DAY,
        stored_at=stored_at,
        now=now,
    )
    answer = judge.values(reuse, "action", "must_revalidate")
    numbers = judge.values(reuse, "current_age", "freshness_lifetime", "stale_while_revalidate_window")
    if answer["action"] == "miss":
        return (
            answer
            | dict.fromkeys(numbers, 0)
            | {"is_fresh": False, "reasons": judge.findings(judge.fired(reuse))}
        )
    fired = judge.fired(reuse, caching_of("", headers, "set-cookie" in headers))
    return answer | numbers | judge.values(reuse, "is_fresh") | {"reasons": judge.findings(fired)}


def evaluate_conditions(judge: ToolJudge, arguments: Json) -> Json:
    """Answer `conditional_evaluate`: which status a conditional request should get."""
    method = _read_method(arguments["method"])
    sent, resource = _read_headers(arguments, "request_headers"), arguments["resource"]
    modified = resource.get("last_modified")
    modified = None if modified is None else _read_time(modified, "resource.last_modified")
    subject = Precondition(
        operation="",
        method=method,
        if_match=_read_tags(sent, "request_headers.if-match", tag_list),
        if_none_match=_read_tags(sent, "request_headers.if-none-match", tag_list),
        if_modified_since=date_field(sent.get("if-modified-since"), modified),
        if_unmodified_since=date_field(sent.get("if-unmodified-since"), modified),
        etag=_read_tags(resource, "resource.etag", entity_tag),
        last_modified=modified,
        performed=True,
        status=None,
    )
    return {
        "status": judge.value(subject, "due_status"),
        "rule_applied": judge.value(subject, "rule_applied"),
        "weak_comparison_used": judge.value(subject, "tests_if_none_match"),
        "explain": judge.findings(judge.fired(subject)),
    }


def _read_tags(owner: Mapping[str, str | None], field: str, parse: Callable[[str], T | None]) -> T | None:
    if (text := owner.get(field.partition(".")[2])) is None:
        return None
    if (tags := parse(text.strip(SPACE))) is None:
        raise ToolError(
            'an entity tag is "abc" or W/"abc", quotes included', field=field, code="INVALID_HEADER_VALUE"
        )
    return tags


def match_vary(judge: ToolJudge, arguments: Json) -> Json:
    """Answer `vary_match`: whether a stored response may be used for a new request."""
    cached = arguments["cached"]
    stored = _read_headers(cached, "cached.request_headers_at_store")
    incoming = _read_headers(arguments["incoming"], "incoming.request_headers")
    names, repeated = vary_of(", ".join(_header_lines(cached.get("vary") or [])))
    vary = tuple(given_name(_read_header_name(name, "cached.vary")) for name in names)
    subject = Variant(
        operation="",
        star="*" in names,
        repeated=given_name(repeated) if repeated else None,
        reused=True,
        selectors=tuple(
            VarySelector(name, _normalised(name.text, stored), _normalised(name.text, incoming))
            for name in vary
        ),
    )
    return {
        "match": judge.value(subject, "match"),
        "normalized_vary": names,
        "differing_headers": list(judge.value(subject, "differing_headers")),
        "reasons": judge.findings(judge.fired(subject)),
    }


def _normalised(name: str, headers: Mapping[str, str]) -> str | None:
    """Return a header's value in a form that can be compared.

    RFC 9111, section 4.1, allows only changes that the header's own definition makes harmless.
    """
    if name not in headers or name not in _UNORDERED_HEADERS:
        return headers.get(name)
    return ",".join(sorted("".join(member.split()) for member in split_list(headers[name].lower())))


_HANDLERS: dict[str, Callable[[ToolJudge, Json], Json]] = {
    "cors_evaluate": evaluate_cors,
    "cors_simulate_fetch": simulate_fetch,
    "cache_evaluate": evaluate_cache,
    "conditional_evaluate": evaluate_conditions,
    "vary_match": match_vary,
}


def _tool(name: str, pack: str) -> Tool:
    def handle(engine: Engine, arguments: Json) -> Json:
        # The pack is used as installed, because a user's config cannot change what a browser does.
        return _HANDLERS[name](ToolJudge(Rulebook([engine.pack(pack)])), arguments)

    return built_in_tool(name, handle)


cors_evaluate = _tool("cors_evaluate", "cors")
cors_simulate_fetch = _tool("cors_simulate_fetch", "cors")
cache_evaluate = _tool("cache_evaluate", "cache")
conditional_evaluate = _tool("conditional_evaluate", "cache")
vary_match = _tool("vary_match", "cache")


def judge_baseline(_engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    """Judge a pack's sample of tool calls, to prove the rules that no capture can trigger.

    The sample maps each tool's name to its named sets of arguments.
    """
    judge, ledger = ToolJudge(rulebook), Ledger(rulebook)
    if not isinstance(baseline, dict) or not all(
        name in _HANDLERS and isinstance(calls, dict) for name, calls in baseline.items()
    ):
        raise InputError("an http-tools sample maps the name of each tool to its named arguments")
    for name, calls in baseline.items():
        for call, arguments in calls.items():
            validate(arguments, f"tools/{name}.input", call)
            _HANDLERS[name](judge, arguments)
    for position, subject in enumerate(judge.judged):
        ledger.record((subject,), position)
    return ledger.report({"complete": True}, lambda position: Evidence("baseline", position))
