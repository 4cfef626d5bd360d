"""A finding on the drift gate, as the entry and the line that Sealmark's readers know."""

from typing import Any, Literal, Self

from msgspec import Struct, field

from wireproof import Outcome, Subject
from wireproof_plugins.builtin.surface.subjects import Listing, Offer, SchemaFacts, ServerFacts
from wireproof_plugins.lib.base.text import visible

Class = Literal["breaking", "notable", "info"]
CLASSES: tuple[Class, ...] = ("breaking", "notable", "info")
_RANK_IN_A_TOOL = {
    "description-changed": 0,
    "required-added": 1,
    "param-removed": 2,
    "param-added": 3,
    "param-type-changed": 3,
    "annotation-changed": 4,
    "schema-changed": 5,
}
# English collation: punctuation comes before digits, and digits before letters.
_PUNCTUATION_FIRST = {ord(mark): rank for rank, mark in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}


class Change(Struct, frozen=True, kw_only=True, omit_defaults=True):
    server: str
    kind: str
    severity: Class
    tool: str | None = None
    prompt: str | None = None
    resource: str | None = None
    text: str
    param: str | None = None
    before: str | None = field(default=None, name="from")
    after: str | None = field(default=None, name="to")

    @classmethod
    def of(cls, finding: Outcome, subject: Subject, server: str, remark: str) -> Self:
        about: dict[str, Any] = {}
        if isinstance(subject, Offer) and not (isinstance(subject, Listing) and subject.grouped):
            about[subject.kind.removesuffix(" template")] = subject.name
        if isinstance(subject, SchemaFacts):
            about["param"] = subject.path or None
            # A pack may call the difference that it found by any name.
            for found in (fact for fact in finding.facts.values() if isinstance(fact, dict)):
                about |= {"before": found.get("before"), "after": found.get("after")}
        if isinstance(subject, ServerFacts) and finding.code == "server-version-changed":
            about |= {"before": subject.version_before, "after": subject.version_after}
        return cls(
            server=server,
            kind=finding.code or finding.rule,
            severity="info" if finding.verdict != "FAIL" else CLASSES[finding.severity != "high"],
            text=": ".join(filter(None, (finding.operation, finding.observed))) + remark,
            **about,
        )

    @property
    def counts(self) -> bool:
        """Whether it trips the drift gate."""
        return self.severity != "info"

    @property
    def order(self) -> tuple[Any, ...]:
        name = self.tool or self.prompt or self.resource or ""
        collated = name.casefold().translate(_PUNCTUATION_FIRST), name.swapcase()
        rank = _RANK_IN_A_TOOL.get(self.kind, len(_RANK_IN_A_TOOL))
        return CLASSES.index(self.severity), self.server, collated, rank


def line(label: str, text: str) -> str:
    """One line that is safe on a terminal."""
    return f"{label}: {visible(' '.join(text.split()))}"


def likeness(change: Change, finding: Outcome, subject: Subject) -> str:
    """Names and hashes differ from change to change, and tell a reviewer nothing more in a long list."""
    if isinstance(subject, Listing) or change.kind in ("description-changed", "title-changed"):
        return change.kind.replace("-", " ")
    return finding.observed
