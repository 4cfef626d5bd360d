"""The engine of wireproof. Plugins turn bytes into typed facts, and rules judge the facts."""

from typing import TYPE_CHECKING

from wireproof.documents import (
    MAX_BYTES,
    RepeatedKey,
    files_read,
    load_document,
    note_read,
    parse_document,
    read_bytes,
    read_text,
    repeated_keys,
    validate,
)
from wireproof.documents import member_lines as member_lines
from wireproof.errors import ConditionError as ConditionError
from wireproof.errors import InputError, RuleError, UnreachableError, WireproofError, nearest
from wireproof.facts import NOT_READ as NOT_READ
from wireproof.facts import Caseless, Cutoff, Masked, Raw, Record, Site, Spelling, Subject, Table, Unknown
from wireproof.language.functions import describe_functions
from wireproof.language.types import Field, describe_fields
from wireproof.ledger import Ledger
from wireproof.ledger import Tally as Tally
from wireproof.limits import EVIDENCE_KEPT as EVIDENCE_KEPT
from wireproof.limits import SPLIT_THE_TRAFFIC as SPLIT_THE_TRAFFIC
from wireproof.limits import Limit
from wireproof.lines import MemberLines as MemberLines
from wireproof.masking import Mask, MaskedText, MayPrint, in_full, joined, parts_of, printed
from wireproof.merging import Capped, Sightings
from wireproof.nesting import nested_deeper
from wireproof.outcomes import VERDICT_OF_LEVEL, Evidence, Level, Outcome, Severity, Verdict
from wireproof.packs import Pack
from wireproof.packs import PackChoice as PackChoice
from wireproof.plugins import Engine, Tool, ToolError, hookimpl
from wireproof.report import BaseCoverage as BaseCoverage
from wireproof.report import Report, View
from wireproof.rulebook import Rulebook
from wireproof.rules import Reads, Rule
from wireproof.version import __version__

if TYPE_CHECKING:
    from wireproof.harness import Harness, Survivor
else:

    def __getattr__(name: str) -> object:
        """Import the harness on first use, since only a run that proves rules needs it."""
        if name not in ("Harness", "Survivor"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import wireproof.harness

        return getattr(wireproof.harness, name)


__all__ = [
    "MAX_BYTES",
    "VERDICT_OF_LEVEL",
    "Capped",
    "Caseless",
    "Cutoff",
    "Engine",
    "Evidence",
    "Field",
    "Harness",
    "InputError",
    "Ledger",
    "Level",
    "Limit",
    "Mask",
    "Masked",
    "MaskedText",
    "MayPrint",
    "Outcome",
    "Pack",
    "Raw",
    "Reads",
    "Record",
    "RepeatedKey",
    "Report",
    "Rule",
    "RuleError",
    "Rulebook",
    "Severity",
    "Sightings",
    "Site",
    "Spelling",
    "Subject",
    "Survivor",
    "Table",
    "Tool",
    "ToolError",
    "Unknown",
    "UnreachableError",
    "Verdict",
    "View",
    "WireproofError",
    "__version__",
    "describe_fields",
    "describe_functions",
    "files_read",
    "hookimpl",
    "in_full",
    "joined",
    "load_document",
    "nearest",
    "nested_deeper",
    "note_read",
    "parse_document",
    "parts_of",
    "printed",
    "read_bytes",
    "read_text",
    "repeated_keys",
    "validate",
]
