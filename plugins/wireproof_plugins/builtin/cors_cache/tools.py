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
    Selector,
    Variant,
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


class Judge:
    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self.asked: list[Subject] = []

    def fired(self, *subjects: Subject) -> list[Outcome]:
        """The findings of the rules that have a public code."""
        self.asked += subjects
        return [each for each in self._rulebook.judge(*subjects) if each.code and each.verdict != "PASS"]

    def values(self, subject: Subject, *lets: str) -> dict[str, Any]:
        return {name: self._rulebook.value(name, subject) for name in lets}

    def value(self, subject: Subject, let: str) -> Any:
        return self._rulebook.value(let, subject)

    def findings(self, outcomes: Iterable[Outcome]) -> list[Json]:
        distinct = {
            (
                each.code,
                f"{each.title}. Expected: {each.expected}. Observed: {each.observed}. {each.fix}.",
                self._rulebook.rules[each.rule].spec,
            )
            for each in outcomes
        }
        return [
            {"code": code, "detail": detail, "spec_ref": list(spec)}
            for code, detail, spec in sorted(distinct)
        ]


_NORMALISED_METHODS = ("DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT")
_ISO_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):([0-5]\d|60)(?:\.\d+)?Z", re.ASCII)


def lines_of(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def read_name(name: str, field: str) -> str:
    if not is_token(name):
        raise ToolError(
            "a header name is a token, with no space or colon", field=field, code="INVALID_HEADER_NAME"
        )
    return name


def read_headers(owner: Mapping[str, Any], field: str) -> dict[str, str]:
    """The headers under the last key of `field`, by lower-case name."""
    given = owner.get(field.rpartition(".")[2], {})
    return join_headers(
        (read_name(name, f"{field}.{name.lower()}"), line)
        for name, value in given.items()
        for line in lines_of(value)
    )


def read_method(method: str, refused: tuple[str, ...] = ()) -> str:
    if not is_token(method) or method.upper() in refused:
        why = (
            "a browser refuses to send this method"
            if is_token(method)
            else "a method is a token, such as GET"
        )
        raise ToolError(why, field="method", code="UNSUPPORTED_METHOD")
    return method.upper() if method.upper() in _NORMALISED_METHODS else method


def read_origin(url: str, field: str) -> str:
    """A URL's origin, as a browser writes it in the Origin header."""
    with suppress(ValueError):
        parts = urlsplit(url.replace("\\", "/"))
        host = (parts.hostname or "").encode("idna").decode()
        host, port = f"[{host}]" if ":" in host else host, "" if parts.port is None else parts.port
        if parts.scheme and (origin := split_url(f"{parts.scheme}://{host}:{port}")[0]):
            return origin
    raise ToolError("expected an http or https URL, such as https://api.example.com", field=field)


def read_time(text: str, field: str) -> int:
    """Seconds since 1970."""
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


_BODY_HEADERS = ("content-encoding", "content-language", "content-location", "content-type")
_CURE = {
    "CORS_MISSING_ALLOW_ORIGIN": "origin",
    "CORS_ORIGIN_MISMATCH": "origin",
    "CORS_WILDCARD_WITH_CREDENTIALS": "origin",
    "CORS_MISSING_ALLOW_CREDENTIALS": "credentials",
    "CORS_MISSING_ALLOW_METHODS": "methods",
    "CORS_MISSING_ALLOW_HEADERS": "headers",
    "CORS_DISALLOWED_HEADER_NOT_EXPOSED": "headers",
}


class _Hop(NamedTuple):
    target: str
    subject: Cors
    hid_origin: bool
    """The redirect that led here turned the request's origin into `null`."""


def evaluate_cors(judge: Judge, arguments: Json) -> Json:
    [(_, subject, _)] = _hops(arguments)
    fired = judge.fired(subject)
    wanted = {
        "origin": subject.origin,
        "credentials": "true",
        "methods": subject.method.text,
        "headers": ", ".join(name.text for name in subject.unsafe_headers),
    }
    failed = sorted({_CURE[each.code] for each in fired if each.code in _CURE})
    return {
        "decision": _decision(fired),
        "violations": judge.findings(fired),
        "missing_headers": [
            f"access-control-allow-{what}"
            for what in failed
            if what != "credentials" and getattr(subject.grant, what) is None
        ],
        "recommended_headers": {f"access-control-allow-{what}": wanted[what] for what in failed},
        "notes": {
            **judge.values(subject, "wildcard_with_credentials", "allow_credentials_null_origin"),
            "max_age_capped_by_client": False,
        },
    }


def simulate_fetch(judge: Judge, arguments: Json) -> Json:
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
    return "block" if any(each.level == "must" for each in fired) else "allow"


def _hops(arguments: Json) -> Iterator[_Hop]:
    """The request as each URL would get it (Fetch, HTTP-redirect fetch), with that URL's answer."""
    method = read_method(arguments["method"], FORBIDDEN_METHODS)
    target = read_origin(arguments["url"], "url")
    page = arguments.get("origin")
    page = target if page is None else page if page == "null" else read_origin(page, "origin")
    sent = read_headers(arguments, "request_headers")
    answers = {f"redirects[{index}]": each for index, each in enumerate(arguments.get("redirects", ()))}
    is_preflight = arguments.get("is_preflight", False)
    origin, foreign, hid_origin, userinfo = page, False, False, False
    for field, answer in (answers | {"response": arguments["response"]}).items():
        foreign |= target != page
        received, redirects = read_headers(answer, f"{field}.headers"), field in answers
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
        previous, target = target, read_origin(answer["url"], f"{field}.url")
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


T = TypeVar("T")

_ONE_DAY = 86_400
_UNORDERED = ("accept", "accept-encoding", "accept-language")


def evaluate_cache(judge: Judge, arguments: Json) -> Json:
    now, stored = read_time(arguments["now"], "now"), arguments["stored"]
    stored_at = read_time(stored["stored_at"], "stored.stored_at")
    headers = read_headers(arguments, "response_headers")
    # These two are not judged, but a bad name in them is still the caller's mistake.
    read_headers(arguments, "request_headers")
    read_headers(stored, "stored.headers")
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


def evaluate_conditions(judge: Judge, arguments: Json) -> Json:
    method = read_method(arguments["method"])
    sent, resource = read_headers(arguments, "request_headers"), arguments["resource"]
    modified = resource.get("last_modified")
    modified = None if modified is None else read_time(modified, "resource.last_modified")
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


def match_vary(judge: Judge, arguments: Json) -> Json:
    cached = arguments["cached"]
    stored = read_headers(cached, "cached.request_headers_at_store")
    incoming = read_headers(arguments["incoming"], "incoming.request_headers")
    names, repeated = vary_of(", ".join(lines_of(cached.get("vary") or [])))
    vary = tuple(given_name(read_name(name, "cached.vary")) for name in names)
    subject = Variant(
        operation="",
        star="*" in names,
        repeated=given_name(repeated) if repeated else None,
        reused=True,
        selectors=tuple(
            Selector(name, _normalised(name.text, stored), _normalised(name.text, incoming)) for name in vary
        ),
    )
    return {
        "match": judge.value(subject, "match"),
        "normalized_vary": names,
        "differing_headers": list(judge.value(subject, "differing_headers")),
        "reasons": judge.findings(judge.fired(subject)),
    }


def _normalised(name: str, headers: Mapping[str, str]) -> str | None:
    """RFC 9111, section 4.1, allows only changes that a field's own definition makes harmless."""
    if name not in headers or name not in _UNORDERED:
        return headers.get(name)
    return ",".join(sorted("".join(member.split()) for member in split_list(headers[name].lower())))


_ANSWERS: dict[str, Callable[[Judge, Json], Json]] = {
    "cors_evaluate": evaluate_cors,
    "cors_simulate_fetch": simulate_fetch,
    "cache_evaluate": evaluate_cache,
    "conditional_evaluate": evaluate_conditions,
    "vary_match": match_vary,
}


def _tool(name: str, pack: str) -> Tool:
    def handle(engine: Engine, arguments: Json) -> Json:
        # The pack as installed: what a user selects or overrides has no say in what a browser does.
        return _ANSWERS[name](Judge(Rulebook([engine.pack(pack)])), arguments)

    return built_in_tool(name, handle)


cors_evaluate = _tool("cors_evaluate", "cors")
cors_simulate_fetch = _tool("cors_simulate_fetch", "cors")
cache_evaluate = _tool("cache_evaluate", "cache")
conditional_evaluate = _tool("conditional_evaluate", "cache")
vary_match = _tool("vary_match", "cache")


def judge_baseline(_engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    """The `http-tools` pipeline, for rules on what no capture shows: named arguments under each tool."""
    judge, ledger = Judge(rulebook), Ledger(rulebook)
    if not isinstance(baseline, dict) or not all(
        name in _ANSWERS and isinstance(calls, dict) for name, calls in baseline.items()
    ):
        raise InputError("an http-tools baseline maps the name of each tool to its named arguments")
    for name, calls in baseline.items():
        for call, arguments in calls.items():
            validate(arguments, f"tools/{name}.input", call)
            _ANSWERS[name](judge, arguments)
    for position, subject in enumerate(judge.asked):
        ledger.record((subject,), position)
    return ledger.report({"complete": True}, lambda position: Evidence("baseline", position))
