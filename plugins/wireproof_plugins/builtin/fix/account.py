"""What `fix` did and what it left, for a person and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from wireproof_plugins.builtin.fix.run import Fixed
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.command.causes import Cause, grouped
from wireproof_plugins.lib.run.coverage import Coverage

FORMAT = "wireproof.fix/1"
CAUTION = "An edit makes the contract say what the server did, and so may hide a bug of the server's."
_CAUSES_SHOWN = 5


def account(fixed: Fixed, *, verbose: bool = False) -> Iterator[str]:
    most = None if verbose else _CAUSES_SHOWN
    if fixed.kept:
        yield f"Settled {counted(len(fixed.kept), 'cause')}, each confirmed by judging the traffic again:"
        for group in sorted(grouped(fixed.kept, lambda each: each.edit.summary), key=len, reverse=True):
            yield from _listed(group[0].edit.summary, [each.cause for each in group], most)
        yield ""
    if fixed.left:
        yield f"Left {counted(len(fixed.left), 'cause')}:"
        groups = grouped(fixed.left, lambda each: each.reason)
        for alike in sorted(groups, key=lambda each: (not each[0].needs, each[0].cause.example.verdict)):
            _, reason, needs = alike[0]
            flag = f": --allow {','.join(needs)}" if needs else ""
            yield from _listed(reason + flag, [each.cause for each in alike], most)
        yield ""
    before, after = len(fixed.before.failures), len(fixed.after.failures)
    if fixed.kept:
        yield f"{counted(before, 'failure')} before the edits, {after:,} after. {CAUTION}"
    else:
        yield f"Nothing to edit; the traffic shows {counted(before, 'failure')}."
    if not Coverage.of(fixed.after).complete:
        yield "Coverage is incomplete, so the edits are proven only for the traffic that could be read."


def _listed(heading: str, causes: Sequence[Cause], most: int | None) -> Iterator[str]:
    yield f"  {heading[:1].upper()}{heading[1:]} ({len(causes):,})"
    shown = causes if most is None or len(causes) <= most + 1 else causes[:most]
    yield from (f"    {each.id}  {each.statement}" for each in shown)
    if len(shown) < len(causes):
        yield f"    and {len(causes) - len(shown):,} more; --verbose shows all"


def to_json(fixed: Fixed) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "failures": {"before": len(fixed.before.failures), "after": len(fixed.after.failures)},
        "edits": [_about(cause) | {"edit": edit.summary} for cause, edit in fixed.kept],
        "left": [
            _about(cause) | {"reason": reason, "allow": list(needs)} for cause, reason, needs in fixed.left
        ],
        "complete": Coverage.of(fixed.after).complete,
        "caution": CAUTION,
        "diff": fixed.diff(),
    }


def _about(cause: Cause) -> dict[str, Any]:
    found = cause.example
    return {"id": cause.id, "rule": found.rule, "verdict": found.verdict, "statement": cause.statement}
