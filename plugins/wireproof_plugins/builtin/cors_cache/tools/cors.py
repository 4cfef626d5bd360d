"""`cors_evaluate` and `cors_simulate_fetch`."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import urlsplit

from wireproof import Outcome
from wireproof_plugins.builtin.cors_cache.cors_subjects import Cors, grant_of
from wireproof_plugins.builtin.cors_cache.safelist import FORBIDDEN_METHODS, unsafe_names
from wireproof_plugins.builtin.cors_cache.tools.arguments import read_headers, read_method, read_origin
from wireproof_plugins.builtin.cors_cache.tools.judge import Judge
from wireproof_plugins.lib.http.fields import given_name
from wireproof_plugins.lib.tools.calls import Json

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
