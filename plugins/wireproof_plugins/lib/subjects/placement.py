"""An exchange, where a contract places it, and the subjects that this gives."""

from typing import NamedTuple

from msgspec import Struct

from wireproof import Subject
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routes import Match
from wireproof_plugins.lib.openapi.routing import Miss

NO_CALLBACK, MAYBE_A_CALLBACK = "", "?"
"""What an exchange may prove to be, if it is not the callback of some name."""


class CallbackKey(NamedTuple):
    """The exchanges to one URL that may be the same callbacks."""

    address: bytes
    callbacks: tuple[str, ...]
    """The one that the exchanges fit best comes first."""
    is_masked: bool
    """The recorder hid a part of their URL, so it may be any that was promised."""


class Placement(Struct, gc=False):
    """With neither `match` nor `miss`, there is no contract, or the exchange is under none of its servers."""

    exchange: Exchange
    """A copy that has its `operation`, if it is under a server."""
    subjects: tuple[Subject, ...] = ()
    match: Match | None = None
    sent: set[str] | None = None
    """The labels of the parameters that it has; `None` if it does not count as a use of the operation."""
    miss: Miss | None = None

    @property
    def operation(self) -> Operation | None:
        """The operation that is called, if it can be read."""
        operation = self.match[0].operation if self.match else None
        return operation if operation and operation.unread is None else None
