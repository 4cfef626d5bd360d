"""Proposes edits, keeps those that the traffic confirms, and goes on while they uncover more."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from wireproof import InputError, Report, nearest
from wireproof_plugins.builtin.fix.draft import ContractDraft
from wireproof_plugins.builtin.fix.judging import Comparison, Court, Trial
from wireproof_plugins.lib.base.rewriting import SourceFile, UnwritableError
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.causes import Cause
from wireproof_plugins.lib.fixing.case import Fixer
from wireproof_plugins.lib.fixing.edits import KINDS, Append, Change, Edit, Remove, UnfixableError
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.run.setup import Inputs

MOST_ROUNDS = 50
_MOST_SEQUELS = 3


class Proposal(NamedTuple):
    cause: Cause
    edit: Edit


class Left(NamedTuple):
    cause: Cause
    reason: str
    needs: tuple[str, ...] = ()
    """What `--allow` would take it."""


class Proof:
    def __init__(
        self,
        court: Court,
        draft: ContractDraft,
        fixers: Mapping[str, Fixer],
        allowed: Collection[str],
        only_file: str | None = None,
    ) -> None:
        """With `only_file`, an edit to any other is left."""
        self._court, self._fixers, self._allowed, self._only_file = court, fixers, allowed, only_file
        self._rejected: dict[str, tuple[str, str]] = {}
        """By cause: the edit that was tried, and why it was not kept."""
        self._skips: Callable[[Cause], bool] = lambda _: False
        self.first = self.trial = self._judge(draft)
        self.kept: list[Proposal] = []

    def run(self, skips: Callable[[Cause], bool]) -> None:
        self._skips = skips
        tried_on = self.trial
        for _ in range(MOST_ROUNDS):
            proposals = list(self._proposals(self.trial, self.trial.causes))
            turn = min(map(_turn, proposals), default=None)
            if batch := _compatible(each for each in proposals if _turn(each) == turn):
                self._try(batch)
            elif self._rejected and tried_on is not self.trial:  # later edits may have cleared their way
                self._rejected, tried_on = {}, self.trial
            else:
                break

    def left(self) -> Iterator[Left]:
        for cause in self.trial.causes:
            found = self._propose(self.trial, cause)
            yield found if isinstance(found, Left) else Left(cause, f"{MOST_ROUNDS} rounds did not reach it")

    def _try(self, batch: Sequence[Proposal]) -> None:
        """Halves a batch that does harm, until the edit that does it stands alone."""
        try:
            after = self._judge(self._with(self.trial, batch))
            comparison = Comparison(self.trial, after)
            if unsettled := [each for each in batch if not comparison.settles(each.cause)]:
                self._reject(unsettled, "a second run still showed it after the edit")
                return
            after, sequels = self._mended(after)
        except _HarmError as error:
            harm = f"the edit would make {error} fail"
        except UnwritableError:
            harm = "the file's layout does not let the edit be made in place"
        except InputError as error:
            harm = f"the edit would leave the contract unusable ({error})"
        else:
            self.trial = after
            self.kept += [*batch, *sequels]
            return
        if len(batch) == 1:
            self._reject(batch, harm)
            return
        self._try(batch[: len(batch) // 2])
        # The first half may have moved what the second points at, so that is proposed anew.
        rest = {each.cause.example.cause for each in batch[len(batch) // 2 :]}
        causes = [each for each in self.trial.causes if each.example.cause in rest]
        if again := _compatible(self._proposals(self.trial, causes)):
            self._try(again)

    def _mended(self, after: Trial) -> tuple[Trial, list[Proposal]]:
        """An edit may need a sequel, as when a 404 to a path that is now matched is not declared."""
        sequels: list[Proposal] = []
        for remaining in range(_MOST_SEQUELS, -1, -1):
            if not (broken := Comparison(self.trial, after).broken):
                break
            causes = [each for each in after.causes if each.example.cause in broken]
            if not remaining or not (batch := _compatible(self._proposals(after, causes))):
                raise _HarmError(f"{causes[0].example.rule} on {causes[0].name}" if causes else "a check")
            before, after = after, self._judge(self._with(after, batch))
            sequels += (each for each in batch if Comparison(before, after).settles(each.cause))
        return after, sequels

    def _judge(self, draft: ContractDraft) -> Trial:
        return self._court.judge(
            draft, learns="operations" in self._allowed, allows_unknown="names" in self._allowed
        )

    def _with(self, trial: Trial, batch: Iterable[Proposal]) -> ContractDraft:
        return trial.draft.changed(change for each in batch for change in each.edit.changes).written()

    def _reject(self, proposals: Iterable[Proposal], reason: str) -> None:
        self._rejected |= {each.cause.example.cause: (_told(each.edit), reason) for each in proposals}

    def _proposals(self, trial: Trial, causes: Iterable[Cause]) -> Iterator[Proposal]:
        return (found for cause in causes if isinstance(found := self._propose(trial, cause), Proposal))

    def _propose(self, trial: Trial, whole: Cause) -> Proposal | Left:
        # A finding that was softened is of a refused call, or of a declaration that is only presumed.
        if not (cause := Cause([each for each in whole.outcomes if each.reason is None])).outcomes:
            return Left(whole, str(whole.example.reason))
        if self._skips(cause):
            return Left(cause, "--id does not name it")
        if (rule := cause.example.rule) not in self._fixers:
            return Left(cause, f"{rule} has no fixer")
        try:
            edit = self._fixers[rule](trial.case(cause))
        except UnfixableError as error:
            return Left(cause, str(error))
        if needs := tuple(kind for kind in KINDS if kind in edit.needs and kind not in self._allowed):
            return Left(cause, f"it would {' and '.join(KINDS[kind] for kind in needs)}", needs)
        if self._only_file and any(each.node.file.name != self._only_file for each in edit.changes):
            return Left(cause, "its edit is to another file than the one that an overlay applies to")
        tried, reason = self._rejected.get(cause.example.cause, ("", ""))
        return Left(cause, reason) if tried == _told(edit) else Proposal(cause, edit)


class _HarmError(Exception):
    """Names what fails."""


def _turn(proposal: Proposal) -> tuple[bool, bool]:
    """Safe edits come first, for they may spare a risky one.

    Warnings come apart, so that a failure which the edit for one adds never seems uncovered by another.
    """
    return bool(proposal.edit.needs), proposal.cause.example.verdict != "FAIL"


def _told(edit: Edit) -> str:
    return repr(list(map(_spelled, edit.changes)))


def _spelled(change: Change) -> tuple[str, ...]:
    return (
        type(change).__name__,
        change.node.file.name,
        change.node.pointer,
        repr(getattr(change, "value", "")),
    )


def _compatible(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Of edits that touch one place, the first. The others are proposed again for what it leaves."""
    batch: list[Proposal] = []
    taken: dict[str, Change] = {}
    above: set[str] = set()
    for proposal in proposals:
        changes = [(f"{each.node.file.name}#{each.node.pointer}", each) for each in proposal.edit.changes]
        if not any(
            place in above
            or (place in taken and not _agree(taken[place], change))
            or any(each in taken for each in _ancestors(place))
            for place, change in changes
        ):
            batch.append(proposal)
            taken |= changes
            above.update(each for place, _ in changes for each in _ancestors(place))
    return batch


def _agree(one: Change, other: Change) -> bool:
    are_of_items = isinstance(one, Append | Remove) and isinstance(other, Append | Remove)
    return are_of_items or _spelled(one) == _spelled(other)


def _ancestors(place: str) -> Iterator[str]:
    while "/" in place:
        yield (place := place.rpartition("/")[0])


@dataclass(frozen=True)
class FixResult:
    contract: str
    draft: ContractDraft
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
) -> FixResult:
    """`kinds` are those of `--allow`."""
    assert inputs.api
    for kind in kinds:
        if kind not in (*KINDS, "all"):
            hint = nearest(kind, KINDS) or f"; there are {', '.join(KINDS)} and all"
            raise InputError(f"no kind of edit is named '{kind}'{hint}")
    name, rulebook = str(inputs.api.contract), inputs.rulebook()
    draft = ContractDraft({name: _source(inputs.api.contract)})
    api = replace(inputs.api, contract=name, read=draft.reader())
    _ = api.matcher  # before the traffic is opened, so that arguments in the wrong order are told as that
    court = Court(replace(inputs, api=api, packs=rulebook), regrade)
    proof = Proof(
        court, draft, inputs.engine.fixers, KINDS if "all" in kinds else kinds, name if one_file else None
    )
    proof.run(_skipping(proof.first, ids))
    return FixResult(
        name, proof.trial.draft, proof.kept, list(proof.left()), proof.first.report, proof.trial.report
    )


def _source(contract: str | Path) -> SourceFile:
    source = SourceFile.read(contract)
    if not isinstance(contract, Overlaid):
        return source
    value = contract.applied(source.value)
    try:
        return SourceFile(source.holding(value), value)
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


def _diff(name: str, source: SourceFile, data: bytes) -> Iterator[str]:
    old, new = (list(StringIO(each.decode(source.encoding), newline="\n")) for each in (source.data, data))
    return unified_diff(old, new, visible(name), visible(name))
