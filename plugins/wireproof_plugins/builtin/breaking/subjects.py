"""The facts of one change between two contracts."""

from typing import ClassVar, Literal

from wireproof import Record, Subject, Unknown

Part = Literal[
    "operation",
    "path",
    "base path",
    "origin",
    "operationId",
    "security",
    "token source",
    "parameter",
    "style",
    "body",
    "status",
    "media type",
    "header",
    "property",
    "constraint",
    "default",
    "format",
    "discriminator",
    "encoding",
]
Edit = Literal["none", "added", "removed", "changed", "deprecated"]
Stability = Literal["draft", "experimental", "alpha", "beta", "preview", "stable"]
"""From the least stable to the most."""
Flow = Literal["sent", "received"]


class Usage(Record, frozen=True):
    calls: int
    """How many meet it. A break of requests is met by one that conformed and no longer does."""
    complete: bool
    """Coverage is complete, and the recorder kept this part of each call."""


class ContractChange(Subject, frozen=True, kw_only=True):
    """One edit to the contract. One more subject stands for all the unchanged operations."""

    kept_facts: ClassVar[tuple[str, ...]] = (
        *("part", "edit", "before", "after", "narrows", "widens"),
        *("operations", "old_file", "old_pointer", "old_line"),
    )

    part: Part
    """What changed. A `constraint` is any keyword of a schema that limits a value."""
    edit: Edit
    """What happened to it."""
    flow: Flow = "sent"
    """Whether clients send or receive it. They receive a response, and the request of a webhook."""
    counterexample: str | Unknown | None = None
    """What one side may send or await by its contract, and the other does not allow. None proves it safe."""
    narrows: bool = False
    """The new contract refuses a message that the old one allowed."""
    widens: bool = False
    """The new contract allows a message that the old one refused."""
    doubt: str | None = None
    """Why it is not known whether it narrows what clients send, or widens what they receive."""
    success: bool = False
    """It is the status of a successful answer, or a media type of one."""
    was_closed: bool = False
    """A property is added to an object that allowed no others."""
    keyword: str = ""
    """In a schema, the keyword that changed, such as `pattern` or `required`."""
    extends_enum: bool = False
    """An `enum` has members that it did not have."""
    deprecated: bool = False
    """The old contract marked it, or what holds it, `deprecated`, in every operation that it reaches."""
    sunset: int | None = None
    """The day, as a number such as 20260630, from which the old contract's `x-sunset` lets it go."""
    stability: Stability = "stable"
    """What the old contract promised, by `x-stability-level` or a path such as `/v1alpha1`."""
    holder: str = ""
    """Such as `query parameter limit` or `response 200`."""
    key: str = ""
    """Tells it from the other changes in its holder, whatever else is edited."""
    before: str = ""
    """What the old contract says."""
    after: str = ""
    """What the new one says."""
    place: str = ""
    """What changed, by name, such as `Book.price` or `query parameter limit`."""
    summary: str = ""
    """What happened to it, in a phrase that follows that name."""
    operations: tuple[str, ...] = ()
    """All that it reaches. If there are several, `operation` names the component that they share."""
    old_file: str = ""
    """Where it is in the old contract, such as `main:openapi.yaml`. Findings point into the new one."""
    old_pointer: str = ""
    """Its JSON pointer there."""
    old_line: int = 1
    """Its line there."""
    usage: Usage | None = None
    """What recorded calls show of it; none without traffic."""
