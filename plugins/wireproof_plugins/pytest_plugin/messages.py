"""The messages in which a process that runs tests sends their HTTP calls to the process that reports."""

from msgspec import Struct

MESSAGE_ATTRIBUTE = "wireproof_message"
"""The attribute of a test's report that carries a message from an xdist worker to the controller."""


class SuppliedContract(Struct):
    """A contract, given as a file's name or else as a JSON document."""

    file: str = ""
    document: str = ""


class RecordedCall(Struct):
    """One call as a HAR entry, and whether the client called the app without a socket."""

    har: bytes
    in_process: bool


class CallBatch(Struct):
    """The calls of one test, or of one fixture that tests share."""

    test: str
    order: int | None
    """The test's position in the suite, wherever and whenever it ran. It is `None` for a shared fixture."""
    phase: str
    entries: list[RecordedCall]


class WatcherMessage(Struct):
    """Everything that a watcher has collected since its last message."""

    batches: list[CallBatch] = []
    contract: SuppliedContract | None = None
    misses: list[str] = []
    """The type of the error for each call that could not be recorded."""

    def __bool__(self) -> bool:
        return bool(self.batches or self.contract or self.misses)
