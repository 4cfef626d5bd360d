"""The agent tool `wireproof_lint`. It reads files only, and never runs git."""

from functools import partial

from wireproof import Engine
from wireproof_plugins.lib.tools.calls import Json, allowed_roots, report_tool


@report_tool
def wireproof_lint(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.lint.run import judge_contracts, lint_rulebook
    from wireproof_plugins.lib.openapi.sources import ContractSource
    from wireproof_plugins.lib.tools.runs import ToolRun

    run = ToolRun(engine, "lint", arguments, takes_contract=False)
    rulebook = lint_rulebook(engine, run.setting("packs"))
    source_of = partial(ContractSource.of_file, roots=allowed_roots())
    return run.answer(judge_contracts(rulebook, run.contract(), source_of))
