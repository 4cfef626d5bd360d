"""What a process that runs tests tells the one that reports."""

from msgspec import Struct

CARRIER = "wireproof_message"
"""Under xdist, the attribute of a test's report that takes a message to the controller."""


class Supplied(Struct):
    """A contract: a file's name, or else a document as JSON."""

    file: str = ""
    document: str = ""


class Entry(Struct):
    har: bytes
    in_process: bool


class Batch(Struct):
    """Calls of one test, or of one fixture that tests share."""

    test: str
    order: int | None
    """The test's place in the suite, wherever and whenever it ran. `None` for a shared fixture."""
    phase: str
    entries: list[Entry]


class Message(Struct):
    batches: list[Batch] = []
    contract: Supplied | None = None
    misses: list[str] = []
    """For each call that could not be recorded, the type of the error."""

    def __bool__(self) -> bool:
        return bool(self.batches or self.contract or self.misses)
