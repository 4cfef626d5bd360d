"""A bounded cache for where `lru_cache` does not fit, because the key is not the function's arguments."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """A dictionary that forgets everything when it is full. Read it with `get`, and write it with `keep`."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def keep(self, key: K, value: V) -> V:
        if len(self) >= self._limit:
            self.clear()
        self[key] = value
        return value
