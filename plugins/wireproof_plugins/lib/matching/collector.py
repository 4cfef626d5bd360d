"""How a feature gathers something of its own from a run, beside the verdict."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

from wireproof_plugins.lib.matching.placement import Placement

if TYPE_CHECKING:
    from wireproof_plugins.lib.matching.survey import TrafficSurvey


class Collector(Protocol):
    """One instance sees each part of the traffic; they are then merged, in any order.

    It must pickle, stay bounded (see `Capped`), and end the same however the traffic was divided.
    Its result holds exactly the exchanges that the report counts as judged.
    """

    def add(self, placement: Placement, position: int, survey: "TrafficSurvey", /) -> None:
        """Positions grow in the order of the input."""

    def merge(self, other: Self, /) -> None:
        """Take in `other`, which is not used again."""

    def result(self) -> Any: ...


MakeCollector: TypeAlias = Callable[[], Collector]
"""A collector's class, or a `partial` of it."""
