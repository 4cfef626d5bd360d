"""What a comparison of two files gives."""

from typing import Any

from msgspec import Struct, to_builtins

from wireproof_plugins.builtin.surface.changes import Change


class Diff(Struct):
    format: str
    regressions: list[dict[str, Any]] = []
    improvements: list[str] = []
    notes: list[str] = []
    drift: list[Change] = []

    @property
    def failed(self) -> bool:
        """Whether there is a regression, or a breaking or notable change."""
        return bool(self.regressions) or any(change.counts for change in self.drift)

    def to_json(self) -> dict[str, Any]:
        """The document that `diff.schema.json` describes."""
        return dict(to_builtins(self))
