"""Declares the tools, and runs a pack's baseline of tool calls."""

from collections.abc import Callable
from typing import Any

from wireproof import Engine, Evidence, InputError, Ledger, Report, Rulebook, Tool, validate
from wireproof_plugins.http.tools import cache, cors
from wireproof_plugins.http.tools.arguments import Json
from wireproof_plugins.http.tools.judge import Judge
from wireproof_schemas import load_schema

Answer = Callable[[Judge, Json], Json]
_ANSWERS: dict[str, Answer] = {}


def _tool(name: str, pack: str, answer: Answer, description: str) -> Tool:
    _ANSWERS[name] = answer
    return Tool(
        description=description,
        input_schema=load_schema(f"tools/{name}.input"),
        output_schema=load_schema(f"tools/{name}.output"),
        # The pack as installed: what a user selects or overrides has no say in what a browser does.
        handler=lambda engine, arguments: answer(Judge(Rulebook([engine.pack(pack)])), arguments),
    )


cors_evaluate = _tool(
    "cors_evaluate",
    "cors",
    cors.evaluate,
    "Will a browser let a page read this cross-origin response, or pass this preflight? Applies the Fetch"
    " standard to the request and response that you give, and names the headers that would fix a block."
    " Sends nothing.",
)
cors_simulate_fetch = _tool(
    "cors_simulate_fetch",
    "cors",
    cors.simulate,
    "Follow a fetch() through its redirects as a browser would: where it is blocked, when its origin turns"
    " null, and which response headers the script can read. Sends nothing.",
)
cache_evaluate = _tool(
    "cache_evaluate",
    "cache",
    cache.evaluate,
    "May a shared cache serve this stored response at the time that you give, or must it revalidate? Gives"
    " the age and the freshness lifetime by RFC 9111.",
)
conditional_evaluate = _tool(
    "conditional_evaluate",
    "cache",
    cache.evaluate_conditions,
    "Should a conditional request get 200, 304 or 412? Applies If-Match, If-Unmodified-Since, If-None-Match"
    " and If-Modified-Since to a resource's validators, in the order of RFC 9110.",
)
vary_match = _tool(
    "vary_match",
    "cache",
    cache.match_vary,
    "Does a cached response's Vary header let it answer a new request? Names the request headers that"
    " differ, by RFC 9111.",
)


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
