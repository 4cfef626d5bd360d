"""The loop of `fix`: propose edits, apply them to a draft, judge the traffic again, keep what is confirmed.

An edit is kept only if the new run shows its cause gone and nothing else broken. The loop goes on while
edits uncover more findings. It writes no file.
"""

import gc
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from wireproof import InputError, Outcome, Report, Rulebook, nearest
from wireproof_plugins.builtin.fix.diff import unified_diff
from wireproof_plugins.builtin.fix.draft import ContractDraft
from wireproof_plugins.builtin.fix.judging import FixCollector, JudgedDraft
from wireproof_plugins.lib.base.paths import relative_name, with_slashes
from wireproof_plugins.lib.base.rewriting import SourceFile, UnwritableError
from wireproof_plugins.lib.command.causes import Cause
from wireproof_plugins.lib.fixing.case import Scene
from wireproof_plugins.lib.fixing.edits import KINDS, Append, Change, Edit, Remove, UnfixableError
from wireproof_plugins.lib.inference.learner import Learner
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.templates import RouteTemplate
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs, MakeCollector
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.traffic.captures import Piece, rereadable

MOST_ROUNDS = 50
_MOST_FOLLOW_UPS = 3
_MANY_OPERATIONS = 500


class Proposal(NamedTuple):
    """An edit, with the cause that it is meant to settle."""

    cause: Cause
    edit: Edit

    @property
    def cause_id(self) -> str:
        return self.cause.example.cause


class UnfixedCause(NamedTuple):
    """A cause that gets no edit, with the reason."""

    cause: Cause
    reason: str
    needs: tuple[str, ...] = ()
    """The kinds that `--allow` would have to name for its edit to be made."""


@dataclass(frozen=True)
class FixResult:
    """The edited contract, the edits that were kept, and the causes that are left."""

    contract: str
    """The name of the contract's main file."""
    draft: ContractDraft
    kept: Sequence[Proposal]
    """The confirmed edits, in the order in which they were made."""
    left: Sequence[UnfixedCause]
    before: Report
    after: Report

    def diff(self, relative_to: Path | None = None) -> str:
        """Return the edits as a unified diff that `patch -p0` can apply, here or in the given folder."""
        return "".join(
            unified_diff(
                relative_name(name, relative_to) if relative_to else with_slashes(name),
                source,
                self.draft.value(name),
            )
            for name, source, _ in self.draft.edited_files()
        )


def fix(
    inputs: Inputs,
    *,
    kinds: Collection[str] = (),
    ids: Collection[str] = (),
    one_file: bool = False,
    regrade: Callable[[Report], Report] = lambda report: report,
) -> FixResult:
    """Edit a contract in memory to match the traffic.

    `kinds` and `ids` are the values of `--allow` and `--id`. With `one_file`, only the main file is edited.
    """
    if {"schemas", "all"} & set(kinds) and not isinstance(inputs.packs, Rulebook):
        # Its findings are what the drafts are made for. After a `+`, the default packs stay.
        inputs = replace(inputs, packs=[*inputs.packs, "empty-schemas" if inputs.packs else "+empty-schemas"])
    assert inputs.api
    for kind in kinds:
        if kind not in (*KINDS, "all"):
            hint = nearest(kind, KINDS) or f"; there are {', '.join(KINDS)} and all"
            raise InputError(f"no kind of edit is named '{kind}'{hint}")
    name, rulebook = str(inputs.api.contract), inputs.rulebook()
    draft = ContractDraft({name: _read_with_overlays(inputs.api.contract)})
    api = replace(inputs.api, contract=name, read=draft.reader())
    inputs, allowed = replace(inputs.with_api(api), packs=rulebook), KINDS if "all" in kinds else kinds
    loop = _FixLoop(inputs, draft, allowed, ids, name if one_file else None, regrade)
    before = loop.current.report
    loop.run()
    return FixResult(name, loop.current.draft, loop.kept, list(loop.unfixed()), before, loop.current.report)


class _BrokenCheckError(Exception):
    """An edit makes a check fail, and no further edit mends that. The message names the check."""


class _FixLoop:
    """Moves `current` from one judged draft to the next, by edits that the traffic confirms."""

    def __init__(
        self,
        inputs: Inputs,
        draft: ContractDraft,
        allowed: Collection[str],
        ids: Collection[str],
        only_file: str | None,
        regrade: Callable[[Report], Report],
    ) -> None:
        self._inputs, self._allowed, self._only_file, self._regrade = inputs, allowed, only_file, regrade
        self._fixers = inputs.engine.fixers
        self._names: NameEvidence | None = None
        """What the traffic shows about words. No edit changes that, so it is learned once."""
        self._rejected: dict[str, tuple[str, str]] = {}
        """The edit that was last tried for each cause, and why it was not kept."""
        self.kept: list[Proposal] = []
        self.current = self._judge(draft)
        self._skipped = _causes_not_named(self.current.findings, ids)

    @cached_property
    def _traffic(self) -> Callable[[], Sequence[Piece]]:
        """It is opened after the contract is loaded, so that swapped arguments get a clear error."""
        return rereadable(self._inputs.open_traffic())

    def run(self) -> None:
        """Propose and try one batch of edits after another, until there is none left to try."""
        kept_at_retry = 0
        for _ in range(MOST_ROUNDS):
            proposals = list(self._proposals(self.current, self.current.causes))
            first = min(map(_priority, proposals), default=None)
            if batch := _without_conflicts(
                proposal for proposal in proposals if _priority(proposal) == first
            ):
                self._keep_if_confirmed(batch)
            elif self._rejected and kept_at_retry < len(self.kept):
                # Edits that were kept since may have cleared the way for the rejected ones.
                self._rejected, kept_at_retry = {}, len(self.kept)
            else:
                break

    def unfixed(self) -> Iterator[UnfixedCause]:
        for cause in self.current.causes:
            found = self._propose(self.current, cause)
            if isinstance(found, Proposal):
                found = UnfixedCause(cause, f"{MOST_ROUNDS} rounds did not reach it")
            yield found

    # Step 1: propose edits.

    def _proposals(self, judged: JudgedDraft, causes: Iterable[Cause]) -> Iterator[Proposal]:
        return (found for cause in causes if isinstance(found := self._propose(judged, cause), Proposal))

    def _propose(self, judged: JudgedDraft, whole: Cause) -> Proposal | UnfixedCause:
        """Ask the rule's fixer for an edit, and check that the user allows it."""
        # A finding with a `reason` was softened: its call was refused, or its declaration is only presumed.
        if not (cause := Cause([outcome for outcome in whole.outcomes if outcome.reason is None])).outcomes:
            return UnfixedCause(whole, str(whole.example.reason))
        if cause.example.cause in self._skipped:
            return UnfixedCause(cause, "--id does not name it")
        if (rule := cause.example.rule) not in self._fixers:
            return UnfixedCause(cause, f"{rule} has no fixer")
        try:
            edit = self._fixers[rule](judged.case_for(cause))
        except UnfixableError as error:
            return UnfixedCause(cause, str(error))
        if edit.only_in is not None:
            cause = Cause([outcome for outcome in cause.outcomes if outcome.operation in edit.only_in])
        if needs := tuple(kind for kind in KINDS if kind in edit.needs and kind not in self._allowed):
            return UnfixedCause(cause, f"it would {', and also '.join(KINDS[kind] for kind in needs)}", needs)
        if self._only_file and any(change.node.file.name != self._only_file for change in edit.changes):
            return UnfixedCause(cause, "the edit is outside the main file, so an overlay cannot make it")
        tried, reason = self._rejected.get(cause.example.cause, ("", ""))
        return UnfixedCause(cause, reason) if tried == _edit_key(edit) else Proposal(cause, edit)

    # Steps 2 and 3: apply the edits to a draft, and judge the traffic again.

    def _apply_and_judge(self, judged: JudgedDraft, batch: Iterable[Proposal]) -> JudgedDraft:
        if len(judged.scene.contract.operations) >= _MANY_OPERATIONS:
            gc.collect()  # A loaded contract has cycles, so those of earlier rounds would pile up.
        changes = (change for proposal in batch for change in proposal.edit.changes)
        return self._judge(judged.draft.with_changes(changes).rendered())

    def _judge(self, draft: ContractDraft) -> JudgedDraft:
        """Judge all the traffic against a draft, and gather what fixers need to know about it."""
        learns, allows_unknown = "operations" in self._allowed, "names" in self._allowed
        assert self._inputs.api
        api = replace(self._inputs.api, read=draft.reader())
        matcher = api.matcher
        collectors: list[MakeCollector] = [FixCollector]
        # A learner finds undeclared operations, and on the first run also the evidence about names.
        if learns or self._names is None:
            collectors.append(
                partial(Learner, matcher.router.servers, list(_declared_templates(matcher)), refuses_5xx=True)
            )
        inputs = self._inputs.with_api(api)
        report, (collected, *learners), *_ = run(inputs, collectors, lambda _: self._traffic())
        vocabulary = matcher.contract.vocabulary
        learned = [learner.learned(vocabulary, allows_unknown=allows_unknown) for learner in learners]
        self._names = names = self._names or learned[0].names
        undeclared = learned[0].operations if learns else ()
        scene = Scene(matcher.contract, names, collected.answers, undeclared, learns)
        report = split_apis(self._regrade(report))[api.name]
        # Most outcomes are passes, which the collector has in less memory.
        return JudgedDraft(draft, structs.replace(report, confirmations=()), collected, scene)

    # Step 4: keep what is confirmed.

    def _keep_if_confirmed(self, batch: Sequence[Proposal]) -> None:
        """Keep a batch if every edit settles its cause and none does harm."""
        try:
            after = self._apply_and_judge(self.current, batch)
            settled = after.settled_since(self.current, (proposal.cause for proposal in batch))
            if useless := [proposal for proposal in batch if proposal.cause_id not in settled]:
                self._reject(useless, "a second run still showed it after the edit")
                return
            after, follow_ups = self._apply_follow_up_edits(after)
        except _BrokenCheckError as error:
            harm = f"the edit would make {error} fail"
        except UnwritableError:
            harm = "the file's layout does not let the edit be made in place"
        except InputError as error:
            harm = f"the edit would leave the contract unusable ({error})"
        else:
            self.current = after
            self.kept += [*batch, *follow_ups]
            return
        if len(batch) == 1:
            self._reject(batch, harm)
        else:
            self._try_halves(batch)

    def _try_halves(self, batch: Sequence[Proposal]) -> None:
        """Split a batch that does harm, so that in the end the harmful edit is tried alone."""
        middle = len(batch) // 2
        self._keep_if_confirmed(batch[:middle])
        # The first half may have moved what the second half points at, so its edits are proposed again.
        rest = {proposal.cause_id for proposal in batch[middle:]}
        causes = [cause for cause in self.current.causes if cause.example.cause in rest]
        if again := _without_conflicts(self._proposals(self.current, causes)):
            self._keep_if_confirmed(again)

    def _apply_follow_up_edits(self, after: JudgedDraft) -> tuple[JudgedDraft, list[Proposal]]:
        """Settle the failures that a batch brought about, or raise `_BrokenCheckError`.

        For example, once a path is declared, a 404 from it fails until that status is declared too.
        """
        follow_ups: list[Proposal] = []
        for remaining in range(_MOST_FOLLOW_UPS, -1, -1):
            if not (broken := after.broken_since(self.current)):
                break
            causes = [cause for cause in after.causes if cause.example.cause in broken]
            if not remaining or not (batch := _without_conflicts(self._proposals(after, causes))):
                check = f"{causes[0].example.rule} on {causes[0].name}" if causes else "a check"
                raise _BrokenCheckError(check)
            before, after = after, self._apply_and_judge(after, batch)
            settled = after.settled_since(before, (proposal.cause for proposal in batch))
            follow_ups += (proposal for proposal in batch if proposal.cause_id in settled)
        return after, follow_ups

    def _reject(self, proposals: Iterable[Proposal], reason: str) -> None:
        self._rejected |= {proposal.cause_id: (_edit_key(proposal.edit), reason) for proposal in proposals}


def _read_with_overlays(contract: str | Path) -> SourceFile:
    source = SourceFile.read(contract)
    if not isinstance(contract, Overlaid):
        return source
    value = contract.applied(source.value)
    try:
        return SourceFile(source.edited_to(value), value)
    except UnwritableError:
        raise InputError(f"{contract}: its layout does not let the overlays be written into it") from None


def _causes_not_named(findings: Iterable[Outcome], ids: Collection[str]) -> set[str]:
    """Return the ids of the causes that `--id` leaves out. A cause that an edit uncovers is never one."""
    known = {name: finding.cause for finding in findings for name in (finding.id, finding.cause)}
    for name in ids:
        if name not in known:
            raise InputError(f"no finding or cause has the id '{name}'{nearest(name, known)}")
    return set(known.values()) - {known[name] for name in ids} if ids else set()


def _declared_templates(matcher: Matcher) -> Iterator[RouteTemplate]:
    """Yield the contract's paths, so that a new operation under one of them reuses its variables."""
    for operation in matcher.contract.operations:
        if (
            operation.unread is None
            and operation.path.startswith("/")
            and not {"?", "#"} & set(operation.path)
        ):
            yield RouteTemplate(operation.path, frozenset(operation.multi_segment_names()))


def _priority(proposal: Proposal) -> tuple[bool, bool]:
    """Return the key by which proposals are batched, lowest first.

    Edits that need no `--allow` come first, since they may make a riskier one needless. Warnings get
    their own batches, so that a failure caused by a warning's edit never looks uncovered by another edit.
    """
    return bool(proposal.edit.needs), proposal.cause.example.verdict != "FAIL"


def _without_conflicts(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Keep only the first of the edits that touch one place. A later round proposes the others again."""
    batch: list[Proposal] = []
    taken: dict[str, Change] = {}
    above_taken: set[str] = set()
    for proposal in proposals:
        changes = [
            (f"{change.node.file.name}#{change.node.pointer}", change) for change in proposal.edit.changes
        ]
        if not any(
            place in above_taken
            or (place in taken and not _are_compatible(taken[place], change))
            or any(ancestor in taken for ancestor in _ancestors(place))
            for place, change in changes
        ):
            batch.append(proposal)
            taken |= changes
            above_taken.update(ancestor for place, _ in changes for ancestor in _ancestors(place))
    return batch


def _are_compatible(one: Change, other: Change) -> bool:
    """True if two changes to one place are equal, or both only add or remove items of a list."""
    are_of_items = isinstance(one, Append | Remove) and isinstance(other, Append | Remove)
    return are_of_items or _change_key(one) == _change_key(other)


def _ancestors(place: str) -> Iterator[str]:
    while "/" in place:
        yield (place := place.rpartition("/")[0])


def _edit_key(edit: Edit) -> str:
    return repr(list(map(_change_key, edit.changes)))


def _change_key(change: Change) -> tuple[str, ...]:
    """Return a key that is equal for the same change, even when it is proposed for another draft."""
    node = change.node
    return type(change).__name__, node.file.name, node.pointer, repr(getattr(change, "value", ""))
