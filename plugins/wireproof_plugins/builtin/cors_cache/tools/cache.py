"""`cache_evaluate`, `conditional_evaluate` and `vary_match`."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from wireproof import ToolError
from wireproof_plugins.builtin.cors_cache.cache_subjects import (
    Precondition,
    Reuse,
    Selector,
    Variant,
    caching_of,
    stored_of,
    vary_of,
)
from wireproof_plugins.builtin.cors_cache.tools.arguments import (
    lines_of,
    read_headers,
    read_method,
    read_name,
    read_time,
)
from wireproof_plugins.builtin.cors_cache.tools.judge import Judge
from wireproof_plugins.lib.http.fields import date_field, entity_tag, given_name, tag_list
from wireproof_plugins.lib.http.syntax import SPACE, split_list
from wireproof_plugins.lib.tools.calls import Json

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
