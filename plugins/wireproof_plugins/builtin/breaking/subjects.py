"""The facts of one change between two contracts."""

from typing import Literal

from wireproof import Record, Subject

Part = Literal[
    "operation",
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
]
Edit = Literal["none", "added", "removed", "changed", "deprecated"]
Flow = Literal["sent", "received"]


class Usage(Record, frozen=True):
    calls: int
    """How many meet it. A break of requests is met by one that conformed and no longer does."""
    complete: bool
    """Coverage is complete, and the recorder kept this part of each call."""


class ContractChange(Subject, frozen=True, kw_only=True):
    """One edit, however many operations it reaches. One more subject stands for those that none reaches."""

    part: Part
    """What changed. A `constraint` is any keyword of a schema that limits a value."""
    edit: Edit
    """What happened to it."""
    flow: Flow = "sent"
    """Whether clients send or receive it. They receive a response, and the request of a webhook."""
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
    holder: str = ""
    """Such as `query parameter limit` or `response 200`."""
    key: str = ""
    """Tells it from the other changes in its holder, whatever else is edited."""
    before: str = ""
    """What the old contract says."""
    after: str = ""
    """What the new one says."""
    summary: str = ""
    """Both, in a phrase that follows the name of the place."""
    operations: tuple[str, ...] = ()
    """All that it reaches. If there are several, `operation` names the component that they share."""
    old_file: str = ""
    """Where it is in the old contract, such as `main:openapi.yaml`. Findings point into the new one."""
    old_line: int = 1
    """Its line there."""
    usage: Usage | None = None
    """What recorded calls show of it; none without traffic."""
