"""The facts that rules see of one surface, and of two that are compared."""

from typing import Literal

from wireproof import Raw, Record, Subject

Kind = Literal["tool", "prompt", "resource", "resource template"]
Side = Literal["input", "output"]
Aspect = Literal[
    "added",
    "removed",
    "required",
    "type",
    "constraint",
    "description",
    "title",
    "default",
    "prose",
    "other",
]


class Wording(Record, frozen=True, kw_only=True):
    before: Raw[str]
    """The SHA-256 of the earlier text."""
    after: Raw[str]
    """The SHA-256 of the later text."""
    summary: str
    """Both hashes, cut short, and both lengths."""


class Difference(Record, frozen=True, kw_only=True):
    aspect: Aspect
    """What differs. `added` is a new optional property or output schema; `other` has no known effect.
    `prose` is a new sentence outside a description or title, as in an enum member or an example."""
    narrows: bool = False
    """Some value that the schema admitted is now refused."""
    widens: bool = False
    """Some value that the schema refused is now admitted."""
    detail: str = ""
    """The difference in a few words."""
    before: str | None = None
    """The earlier type, if the type differs."""
    after: str | None = None
    """The later type, if the type differs."""


class ServerFacts(Subject, frozen=True, kw_only=True):
    """A server of the earlier surface."""

    state: Literal["recorded", "failed", "absent"]
    """What the later surface has of it."""
    version_before: str | None = None
    """The version that it announced, if that was recorded."""
    version_after: str | None = None
    """The version that it announces now, if that was recorded."""
    instructions: Wording | None = None
    """What it tells the model, if both sides recorded that."""


class Offer(Subject, frozen=True, kw_only=True):
    kind: Kind
    """Which of the server's lists it is on."""
    name: str
    """Its name; for a resource or a template, its URI."""


class Listing(Offer, frozen=True, kw_only=True):
    """A tool, prompt, resource or resource template that either side lists."""

    was_listed: bool
    """The earlier side lists it."""
    is_listed: bool
    """The later side lists it."""
    grouped: bool = False
    """`name` is a list of tools, as a Sealmark 0.2.0 report has no more to tell of each."""


class ItemFacts(Offer, frozen=True, kw_only=True):
    """A tool, prompt, resource or resource template that both sides list."""

    description: Wording | None = None
    """Its description, if both sides recorded that."""
    title: Wording | None = None
    """Its `title` and `annotations.title`, if both sides recorded them."""
    changed_annotations: tuple[str, ...] = ()
    """Each annotation that differs, with both values."""
    changed_fields: tuple[str, ...] = ()
    """The names of its other fields that differ, such as `execution`."""
    lost_object_type: bool = False
    """It is a tool whose `inputSchema` said `type: object`, and no longer does."""


class SchemaFacts(Offer, frozen=True, kw_only=True):
    """The top of a schema that both sides have, or a place in it where something differs."""

    side: Side
    """Whether a client sends the values or receives them. A prompt's arguments are an input."""
    path: str = ""
    """As in `edits[].oldText` or `labels.*`; empty at the top."""
    differences: tuple[Difference, ...] = ()
    """All that differs at this place."""


class Passage(Record, frozen=True):
    path: str
    """The argument or field that it is about; empty for the offer itself."""
    key: str
    """What holds it, such as `description`, `title`, `enum` or `instructions`; `name` for a name or key."""
    text: Raw[str]
    """As the server wrote it."""
    foreign_tools: tuple[str, ...]
    """Tools that it names and its server does not have: another server's, or any that it calls a tool."""


class OfferText(Subject, frozen=True, kw_only=True):
    """What a server says of itself, or of one thing that it offers. It needs no baseline."""

    kind: Literal["server", "tool", "prompt", "resource", "resource template"]
    """Which of the server's lists it is on."""
    name: str
    """Its name; for a resource or a template, its URI."""
    passages: tuple[Passage, ...]
    """Every piece of text in it."""
    also_on: tuple[str, ...]
    """For a tool, the other recorded servers with a tool of this name."""
    has_object_type: bool | None = None
    """For a tool with an `inputSchema`, whether that says `type: object`."""
