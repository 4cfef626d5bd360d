"""The agent tool `wireproof_lint`. It reads files only, and never runs git."""

from wireproof import Engine
from wireproof_plugins.lib.tools.calls import Json, allowed_roots, report_tool


@report_tool
def wireproof_lint(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.lint.run import judge_contract, lint_rulebook
    from wireproof_plugins.lib.openapi.sources import ContractSource
    from wireproof_plugins.lib.tools.runs import ToolRun

    run = ToolRun(engine, "lint", arguments, takes_contract=False)
    rulebook = lint_rulebook(engine, run.setting("packs"))
    return run.answer(judge_contract(rulebook, ContractSource.of_file(run.contract(), allowed_roots())))
