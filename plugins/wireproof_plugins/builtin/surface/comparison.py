"""Pairs the servers of two surfaces, has the rules judge what differs, and lists the changes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, Protocol, Self

from msgspec import Struct, field

from wireproof import (
    BaseCoverage,
    Engine,
    Evidence,
    InputError,
    Ledger,
    Outcome,
    Report,
    Rulebook,
    Sightings,
    Subject,
)
from wireproof_plugins.builtin.surface.facts import offer_subjects, sealmark_subjects, server_subjects
from wireproof_plugins.builtin.surface.sealmark import SealmarkReport, SealmarkServer, SealmarkTool
from wireproof_plugins.builtin.surface.servers import McpServer, Surface, by_name
from wireproof_plugins.builtin.surface.subjects import Listing, Offer, SchemaFacts, ServerFacts
from wireproof_plugins.builtin.surface.texts import server_label, shorten
from wireproof_plugins.lib.base.text import visible

PACK = "tool-surface"
KINDS = ("mcp_server", "mcp_listing", "mcp_item", "mcp_schema", "mcp_text")
Recorded = McpServer | SealmarkServer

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
    """A finding on the drift gate, in the form that readers of Sealmark's diffs know."""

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
    def of(cls, finding: Outcome, subject: Subject, server: str, suffix: str) -> Self:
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
            text=": ".join(filter(None, (finding.operation, finding.observed))) + suffix,
            **about,
        )

    @property
    def counts(self) -> bool:
        """True if the change fails the drift gate."""
        return self.severity != "info"

    @property
    def order(self) -> tuple[Any, ...]:
        name = self.tool or self.prompt or self.resource or ""
        collated = name.casefold().translate(_PUNCTUATION_FIRST), name.swapcase()
        rank = _RANK_IN_A_TOOL.get(self.kind, len(_RANK_IN_A_TOOL))
        return CLASSES.index(self.severity), self.server, collated, rank


def safe_line(label: str, text: str) -> str:
    """Return one labelled line that is safe to print on a terminal."""
    return f"{label}: {visible(' '.join(text.split()))}"


def similarity(change: Change, finding: Outcome, subject: Subject) -> str:
    """Return what a change has in common with those that can share its line.

    Names and hashes are left out, as they tell a reviewer nothing more in a long list.
    """
    if isinstance(subject, Listing) or change.kind in ("description-changed", "title-changed"):
        return change.kind.replace("-", " ")
    return finding.observed


class Servers(Protocol):
    @property
    def servers(self) -> Sequence[Recorded]: ...

    @property
    def failed(self) -> Sequence[str]: ...


def paired_names(before: Servers, after: Servers) -> dict[str, str]:
    """Map each earlier server's name to its later one. If each side has one server, the two are paired."""
    earlier, later = _servers_by_name(before), _servers_by_name(after)
    if len(earlier) == len(later) == 1 and not before.failed and not after.failed:
        return dict(zip(earlier, later, strict=True))
    return {name: name for name in earlier if name in later}


class SurfaceComparison:
    """The changes between two surfaces.

    `grade` applies a team's own levels, so that the changes are classed as the gate will see them.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        before: Servers,
        after: Servers,
        grade: Callable[[Report], Report] = lambda report: report,
    ) -> None:
        self._grade = grade
        self.changes: list[Change] = []
        self.similarity: dict[Change, str] = {}
        """What each change has in common with others that can share its line."""
        self.notes: list[str] = []
        self._ledger = Ledger(rulebook)
        self._complete = True
        earlier, later, pairs = _servers_by_name(before), _servers_by_name(after), paired_names(before, after)
        for name, old in earlier.items():
            if name in pairs:
                self._compare(pairs[name] or name, old, later[pairs[name]])
            elif name in after.failed:
                self._judge(name, [ServerFacts(operation=server_label(name), state="failed")])
            else:
                self._judge(name, [ServerFacts(operation=server_label(name), state="absent")])
        for name, new in later.items():
            if name in pairs.values():
                continue
            if isinstance(before, Surface) and isinstance(new, McpServer):
                self._note(name, "not in the baseline, so all that it offers is new")
                self._judge(name, server_subjects(server_label(name), new.emptied(), new))
            else:
                self._leave_out(name, "not in the baseline, so nothing was compared")
        for name in (name for name in after.failed if name not in earlier):
            self._leave_out(name, "failed, and is not in the baseline")
        if isinstance(before, Surface) and isinstance(after, Surface) and _differ_in_client(before, after):
            self.notes.append("the client declared other capabilities, on which a server's lists may depend")
        self.changes.sort(key=lambda change: change.order)

    def report(self, surface: Surface) -> Report:
        """Return the report on the changes, and on the later `surface` by itself."""
        return surface_report(self._ledger, surface, complete=self._complete)

    def _compare(self, name: str, old: Recorded, new: Recorded) -> None:
        if old.name and new.name and old.name != new.name:
            self._note(name, f"was named {shorten(old.name)}; compared as the same server")
        if isinstance(old, McpServer) and isinstance(new, McpServer):
            self._judge(name, server_subjects(server_label(name), old, new))
            if old.lists.keys() != new.lists.keys():
                self._leave_out(name, "one version lists only tools, so nothing else was compared")
        else:
            self._compare_sealmark_servers(name, SealmarkServer.of(old), SealmarkServer.of(new))
            if isinstance(old, McpServer) or isinstance(new, McpServer):
                self._leave_out(name, "one side is a Sealmark report, so only what it holds was compared")
        for was, now in _renames(old, new):
            self._note(name, f"tool {shorten(was)} may have been renamed to {shorten(now)}")

    def _compare_sealmark_servers(self, name: str, old: SealmarkServer, new: SealmarkServer) -> None:
        only_baseline = old.names_only and not new.names_only
        suffix = " (baseline has no tool surface: names and annotations only)" if only_baseline else ""
        changes = self._judge(name, sealmark_subjects(server_label(name), old, new), suffix)
        if old.names_only or new.names_only:
            self._leave_out(name, "a report has no tool surface: compared by names and annotations only")
        flagged = {change.tool for change in changes if change.counts}
        for tool in sorted(
            {change.tool for change in changes if change.tool and change.param} - flagged, key=str
        ):
            self._leave_out(
                name, f"the schema of tool {tool} may have changed in more ways than its hash shows"
            )

    def _judge(self, server: str, subjects: Iterable[Subject], suffix: str = "") -> list[Change]:
        found = []
        for subject in subjects:
            self._ledger.record_whole(subject, Sightings(count=1))
            outcomes = self._ledger.rulebook.judge(subject)
            found += [
                (result, subject)
                for result in outcomes
                if result.gate == "drift" and result.verdict != "PASS"
            ]
        report = Report(coverage={"complete": True}).with_outcomes(outcome for outcome, _ in found)
        graded = {finding.id: finding for finding in self._grade(report).findings}
        changes = []
        for outcome, subject in found:
            if finding := graded.get(outcome.id):
                change = Change.of(
                    finding, subject, shorten(server), "" if isinstance(subject, ServerFacts) else suffix
                )
                changes.append(change)
                self.similarity[change] = similarity(change, finding, subject)
        self.changes += changes
        return changes

    def _note(self, server: str, text: str) -> None:
        self.notes.append(f"{server_label(server)}: {text}" if server else text)

    def _leave_out(self, server: str, why: str) -> None:
        self._complete = False
        self._note(server, why)


def surface_report(ledger: Ledger, surface: Surface, *, complete: bool) -> Report:
    if "mcp_text" in ledger.rulebook.kinds:
        for subject in offer_subjects(surface):
            ledger.record_whole(subject, Sightings(count=1))
    return ledger.report(BaseCoverage(complete, exhaustive=True), lambda position: Evidence("", position))


def _differ_in_client(before: Surface, after: Surface) -> bool:
    return before.is_live and after.is_live and before.client != after.client


def pipeline(_engine: Engine, rulebook: Rulebook, document: Any) -> Report:
    """Judge a pack's sample: a surface under `after`, and perhaps one or a Sealmark report `before`."""
    if not isinstance(document, dict) or "after" not in document:
        raise InputError(
            "a sample for the pipeline 'surface' has the keys 'before' and 'after', or 'after' alone"
        )
    after = Surface.from_json(document["after"], "after")
    if "before" not in document:
        return surface_report(Ledger(rulebook), after, complete=True)
    before = document["before"]
    is_sealmark = isinstance(before, dict) and SealmarkReport.looks_like(before)
    earlier = (SealmarkReport if is_sealmark else Surface).from_json(before, "before")
    return SurfaceComparison(rulebook, earlier, after).report(after)


def _servers_by_name(side: Servers) -> dict[str, Recorded]:
    return by_name((server.name, server) for server in side.servers)


def _renames(old: Recorded, new: Recorded) -> Iterator[tuple[str, str]]:
    """Yield each removed tool with an added one that has its definition, or its name in another style."""
    before, after = _tool_identities(old, new), _tool_identities(new, old)
    came = {mark: name for name, marks in after.items() for mark in marks}
    for name, marks in before.items():
        if matches := [came[mark] for mark in marks if mark in came]:
            yield name, matches[0]


def _tool_identities(server: Recorded, other: Recorded) -> dict[str, list[Any]]:
    """Return what could identify each tool that the other side lacks."""
    kept = set(other.tools) if isinstance(other, SealmarkServer) else {tool["name"] for tool in other.tools}
    if isinstance(server, SealmarkServer):
        tools = [tool for name, tool in server.tools.items() if name not in kept]
    else:
        tools = [SealmarkTool.of(tool) for tool in server.tools if tool["name"] not in kept]
    return {
        tool.name: [
            "".join(filter(str.isalnum, tool.name.casefold())),
            *([(tool.description_hash, tool.input_schema_hash)] if tool.description_length else []),
        ]
        for tool in tools
    }
