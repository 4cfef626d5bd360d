"""The agent tools `wireproof_breaking` and `wireproof_lint`. They read files only, and never run git."""

from pathlib import Path
from typing import TYPE_CHECKING

from wireproof import Engine
from wireproof_plugins.lib.tools.calls import Json, allowed_roots, readable_file, report_tool

if TYPE_CHECKING:
    from wireproof_plugins.lib.openapi.sources import ContractSource


@report_tool
def wireproof_breaking(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.breaking.run import breaking_rulebook, judge_change
    from wireproof_plugins.lib.tools.runs import ToolRun

    run = ToolRun(engine, "breaking", arguments, takes_contract=False)
    old, new = (_source(readable_file(arguments[field], field)) for field in ("old", "new"))
    traffic = run.traffic() if "traffic" in arguments else []  # the config's would soften failures unasked
    rulebook = breaking_rulebook(engine, run.setting("packs"))
    return run.answer(judge_change(engine, rulebook, old, new, traffic, run.setting("servers"), jobs=1))


@report_tool
def wireproof_lint(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.lint.run import judge_contract, lint_rulebook
    from wireproof_plugins.lib.tools.runs import ToolRun

    run = ToolRun(engine, "lint", arguments, takes_contract=False)
    return run.answer(judge_contract(lint_rulebook(engine, run.setting("packs")), _source(run.contract())))


def _source(file: str | Path) -> "ContractSource":
    from wireproof_plugins.lib.openapi.sources import ContractSource

    name = file if isinstance(file, str) else str(file)  # text may carry overlays, which `str` would drop
    return ContractSource(name, Path.cwd(), tuple(allowed_roots()))
