"""The result of matching an exchange to a contract: the operation that it calls, and its subjects."""

from typing import NamedTuple

from msgspec import Struct

from wireproof import Subject
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routes import Match
from wireproof_plugins.lib.openapi.routing import Miss

UNCONSTRAINED = "a body that is held to nothing"
"""The label that joins those of an exchange's parameters if an empty schema let one of its bodies pass."""
NO_CALLBACK, MAYBE_A_CALLBACK = "", "?"
"""These stand in for a callback's name where an exchange is no callback, or may be an unknown one."""


class CallbackKey(NamedTuple):
    """Groups the exchanges that go to one URL and could be the same callbacks."""

    address: bytes
    callbacks: tuple[str, ...]
    """The names of those callbacks. The one that the exchanges fit best comes first."""
    is_masked: bool
    """True if the recorder hid a part of the URL, so that it may be any URL that a call asked for."""


class Placement(Struct, gc=False):
    """An exchange, its place in the contract, and its subjects.

    With neither `match` nor `miss`, there is no contract, or the exchange is under none of its servers.
    """

    exchange: Exchange
    """The exchange. If it is under a server, this is a copy whose `operation` is set."""
    subjects: tuple[Subject, ...] = ()
    match: Match | None = None
    sent: set[str] | None = None
    """The labels of the parameters that were sent, or `None` if this is no use of the operation."""
    miss: Miss | None = None
    is_asset: bool = False
    """True if the miss fetches a page or a file such as a script, and so is no call to the API."""

    @property
    def operation(self) -> Operation | None:
        """The operation that is called, if it can be read."""
        operation = self.match[0].operation if self.match else None
        return operation if operation and operation.unread is None else None
