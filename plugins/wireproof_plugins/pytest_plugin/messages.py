"""The messages in which a process that runs tests sends their HTTP calls to the process that reports."""

from msgspec import Struct

MESSAGE_ATTRIBUTE = "wireproof_message"
"""The attribute of a test's report that carries a message from an xdist worker to the controller."""
NAMED = ""
"""The key of the contract that the user names. An app's contract has its hash for a key."""


class SuppliedContract(Struct):
    """A contract, given as a file's name or else as a JSON document."""

    file: str = ""
    document: str = ""
    bases: list[str] = []
    """The base paths under which an app serves it. With none, the contract's own servers apply."""


class RecordedCall(Struct):
    """One call as a HAR entry, and whether the client called the app without a socket."""

    har: bytes
    in_process: bool
    contract: str | None = NAMED
    """The key of the contract that judges the call, or `None` if none does."""
    reached_an_app: bool = False
    needs_snapshot: bool = True
    """False if the test says that its app has no clients to break."""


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
    contracts: dict[str, SuppliedContract] = {}
    problem: str = ""
    """The error from generating or loading an app's contract, if there was one."""
    misses: list[str] = []
    """The type of the error for each call that could not be recorded."""

    def __bool__(self) -> bool:
        return bool(self.batches or self.contracts or self.problem or self.misses)
