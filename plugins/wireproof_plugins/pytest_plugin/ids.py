"""A test's id spells its parameters, which tests send and may take from the environment. Reports print it."""

import re
from collections import Counter

import pytest

from wireproof_plugins.lib.base.names import is_ordinary
from wireproof_plugins.lib.http.credentials import names_a_credential

_SHORTEST_SECRET = 8


class PrintableIds:
    def __init__(self) -> None:
        self._cases = Counter[str]()

    def of(self, item: pytest.Item) -> str:
        """Its id, or with the case's number, as in `test_login[#2]`. Ask once for each test, as collected."""
        if not (case := getattr(item, "callspec", None)):
            return item.nodeid
        function = item.nodeid.removesuffix(f"[{case.id}]")
        self._cases[function] += 1
        values = {
            name: each.decode("latin-1") if isinstance(each, bytes) else each
            for name, each in case.params.items()
        }
        spelled = {
            name: each for name, each in values.items() if isinstance(each, str) and each and each in case.id
        }
        texts = *spelled.values(), *case.id.split("-")  # pytest puts `-` between parameters
        if any(map(names_a_credential, spelled)) or not all(map(_is_printable, texts)):
            return f"{function}[#{self._cases[function]}]"
        return item.nodeid


def _is_printable(text: str) -> bool:
    return all(len(word) < _SHORTEST_SECRET or is_ordinary(word) for word in re.split(r"[/ ]", text))
