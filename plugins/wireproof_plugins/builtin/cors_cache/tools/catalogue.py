"""Declares the tools, and runs a pack's baseline of tool calls."""

from collections.abc import Callable
from typing import Any

from wireproof import Engine, Evidence, InputError, Ledger, Report, Rulebook, Tool, validate
from wireproof_plugins.builtin.cors_cache.tools.cache import evaluate_cache, evaluate_conditions, match_vary
from wireproof_plugins.builtin.cors_cache.tools.cors import evaluate_cors, simulate_fetch
from wireproof_plugins.builtin.cors_cache.tools.judge import Judge
from wireproof_plugins.lib.tools.calls import Json, built_in_tool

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
