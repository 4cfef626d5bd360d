"""A test's id spells its parameters, which tests send and may take from the environment. Reports print it."""

from collections import Counter

import pytest

from wireproof_plugins.lib.base.names import is_printable_case
from wireproof_plugins.lib.base.vocabulary import Vocabulary
from wireproof_plugins.lib.http.secrets import names_a_credential


class PrintableIds:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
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
        spelled = (
            name for name, value in values.items() if isinstance(value, str) and value and value in case.id
        )
        if any(map(names_a_credential, spelled)) or not is_printable_case(case.id, self._vocabulary):
            return f"{function}[#{self._cases[function]}]"
        return item.nodeid
