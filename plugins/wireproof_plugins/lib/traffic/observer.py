"""How a plugin draws subjects from traffic."""

from collections.abc import Callable, Iterable
from typing import ClassVar, Self

from wireproof import Rulebook, Sightings, Subject
from wireproof_plugins.lib.http.exchange import Exchange


class Observer:
    """One instance sees each shard of the traffic; they are then merged, in any order.

    An observer that remembers nothing needs only `observe`. One that does must pickle, stay bounded
    (see `Capped`), and end with the same state however the traffic was divided.
    """

    takes_any_order: ClassVar[bool] = False
    """It need not see a shard's exchanges in the order of the input. A run is quicker if none does."""

    @classmethod
    def for_rules(cls, rulebook: Rulebook) -> Callable[[], "Observer"]:
        """What makes the instances of a run. Override it to work out only what is in `rulebook.reads`."""
        return cls

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        """The subjects of one exchange. Positions grow in the order of the input."""
        return ()

    def merge(self, other: Self) -> None:
        """Take in what another instance remembers."""

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        """The subjects that need the whole capture, each with the exchanges that show it."""
        return ()

    def capped(self) -> Iterable[str]:
        """What there was too much of to remember.

        Any answer makes coverage incomplete, and trips the gate if a rule on its subjects can fail.
        """
        return ()
