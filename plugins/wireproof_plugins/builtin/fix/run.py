"""A whole run of `fix`, for the command and the agent tool. It writes nothing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from io import StringIO
from pathlib import Path

from wireproof import InputError, Report, nearest
from wireproof_plugins.builtin.fix.draft import Draft
from wireproof_plugins.builtin.fix.proof import Left, Proof, Proposal
from wireproof_plugins.builtin.fix.trial import Court, Trial
from wireproof_plugins.lib.base.rewriting import Source, UnwritableError
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.causes import Cause
from wireproof_plugins.lib.fixing.edits import KINDS
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.run.setup import Inputs


@dataclass(frozen=True)
class Fixed:
    contract: str
    draft: Draft
    kept: Sequence[Proposal]
    """In the order in which they were made."""
    left: Sequence[Left]
    before: Report
    after: Report

    def diff(self) -> str:
        """As `patch -p0` takes it."""
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for name, source, data in self.draft.edited()
            for line in _diff(name, source, data)
        )


def fix(
    inputs: Inputs,
    *,
    kinds: Collection[str] = (),
    ids: Collection[str] = (),
    one_file: bool = False,
    regrade: Callable[[Report], Report] = lambda report: report,
) -> Fixed:
    """`kinds` are those of `--allow`."""
    assert inputs.api
    for kind in kinds:
        if kind not in (*KINDS, "all"):
            hint = nearest(kind, KINDS) or f"; there are {', '.join(KINDS)} and all"
            raise InputError(f"no kind of edit is named '{kind}'{hint}")
    name, rulebook = str(inputs.api.contract), inputs.rulebook()
    draft = Draft({name: _source(inputs.api.contract)})
    api = replace(inputs.api, contract=name, read=draft.reader())
    _ = api.matcher  # before the traffic is opened, so that arguments in the wrong order are told as that
    court = Court(replace(inputs, api=api, packs=rulebook), regrade)
    proof = Proof(
        court, draft, inputs.engine.fixers, KINDS if "all" in kinds else kinds, name if one_file else None
    )
    proof.run(_skipping(proof.first, ids))
    return Fixed(
        name, proof.trial.draft, proof.kept, list(proof.left()), proof.first.report, proof.trial.report
    )


def _source(contract: str | Path) -> Source:
    source = Source.read(contract)
    if not isinstance(contract, Overlaid):
        return source
    value = contract.applied(source.value)
    try:
        return Source(source.holding(value), value)
    except UnwritableError:
        raise InputError(f"{contract}: its layout does not let the overlays be written into it") from None


def _skipping(first: Trial, ids: Collection[str]) -> Callable[[Cause], bool]:
    """The causes that were there from the start and are not named. What an edit uncovers is taken."""
    known = {name: each.cause for each in first.findings for name in (each.id, each.cause)}
    for name in ids:
        if name not in known:
            raise InputError(f"no finding or cause has the id '{name}'{nearest(name, known)}")
    others = set(known.values()) - {known[name] for name in ids} if ids else set()
    return lambda cause: cause.example.cause in others


def _diff(name: str, source: Source, data: bytes) -> Iterator[str]:
    old, new = (list(StringIO(each.decode(source.encoding), newline="\n")) for each in (source.data, data))
    return unified_diff(old, new, visible(name), visible(name))
