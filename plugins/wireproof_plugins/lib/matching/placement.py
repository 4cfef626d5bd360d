"""An exchange, where a contract places it, and the subjects that this gives."""

from msgspec import Struct

from wireproof import Subject
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routing import Match, Miss


class Placement(Struct, gc=False):
    """With neither `match` nor `miss`, there is no contract, or the exchange is under none of its servers."""

    exchange: Exchange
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
