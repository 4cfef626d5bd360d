"""What a plugin implements to read another format of traffic."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from mmap import mmap
from pathlib import Path
from typing import ClassVar, Self, TypeAlias

from wireproof_plugins.lib.http.exchange import Exchange, Malformed

Bytes: TypeAlias = bytes | mmap


class Reader(ABC):
    """Reads one file, which arrives as UTF-8 in blocks of whole records. It must pickle."""

    general: ClassVar[bool] = False
    """A general reader is tried only after all the others."""
    start: int = 0
    """The offset of the first record."""
    needs_witnesses: bool = False
    """Its exchanges name a recorder that drops parts, so a pipe is held in memory to be read twice."""

    @classmethod
    @abstractmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        """A reader, if a file that starts with `head` is in this format. `whole`: there is no more."""

    def found_in(self, file: Path) -> None:  # noqa: B027
        """Told once where the capture is, for a format that keeps bodies in other files. Never of a pipe."""

    def boundary(self, data: Bytes, after: int) -> int | None:
        """The offset at which some record starts, past `after`. Without any, a file is one block."""
        return None

    @abstractmethod
    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        """One item for each record. `final` marks the block that ends the file."""
