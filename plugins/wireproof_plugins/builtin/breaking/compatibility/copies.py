"""Tests quickly that a part of a contract is unchanged, with all that it refers to.

Most of a new contract is a copy of the old, and comparing its text is cheaper than reading it as schemas.
"""

import json
import re
from functools import cache

from wireproof import Unknown
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.model import Schemas
from wireproof_plugins.lib.schema.nodes import File, Node

_REFERENCE = re.compile(rb'"\$ref":("(?:[^"\\]|\\.)*+")')
_DIALECT = "jsonSchemaDialect"
_Reference = tuple[File, File, bytes]
"""The text of a `$ref`, and the old and the new file that hold it."""


class Copies:
    """Finds the parts of a new contract that are copies of parts of the old one."""

    def __init__(self, old: Schemas, new: Schemas) -> None:
        heeds_ids = old.dialect == "3.1"  # There, an `$id` can change where a `$ref` leads.
        self._hierarchies = old.hierarchies, new.hierarchies
        self.unread: dict[str, Unknown] = {}
        """The `$ref`s to other files that neither side can follow. What is behind them may have changed."""
        self._known: dict[_Reference, bool] = {}
        self._onward = cache(self._references_in_target)
        self._has_ids = cache(lambda file: heeds_ids and file.mentions("$id") and bool(file.identified))

    def are(self, old: Node, new: Node) -> bool:
        """True if the two nodes are copies. False is not a proof of a change: reordered keys give it too."""
        if old.file.main.root.get(_DIALECT) != new.file.main.root.get(_DIALECT):
            return False
        references = self._references_with_subtypes(old, new)
        return references is not None and all(map(self._leads_to_copies, references))

    def _leads_to_copies(self, start: _Reference) -> bool:
        reached, pending = {start}, [start]
        while pending:
            if known := self._known.get(reference := pending.pop()):
                continue
            if known is False or (onward := self._onward(reference)) is None:
                self._known[start] = False
                return False
            pending += onward - reached
            reached |= onward
        self._known |= dict.fromkeys(reached, True)
        return True

    def _references_in_target(self, reference: _Reference) -> set[_Reference] | None:
        """Return the references within a reference's target, or `None` if its two targets differ."""
        text = json.loads(reference[2])
        old, new = (file.follow(text) for file in reference[:2])
        if isinstance(old, Unknown) and isinstance(new, Unknown):
            if not text.startswith("#"):
                self.unread[text] = new
            return set()
        return (
            None
            if isinstance(old, Unknown) or isinstance(new, Unknown)
            else self._references_with_subtypes(old, new)
        )

    def _references_with_subtypes(self, old: Node, new: Node) -> set[_Reference] | None:
        """Return the references in two equal nodes and in their subtypes, or `None` if they differ.

        A discriminator leads to its subtypes without a `$ref`.
        """
        references = self._references_if_equal(old, new)
        if references is None or not (old.get("discriminator") or old.get("allOf")):
            return references
        hierarchies = self._hierarchies[0].of(old), self._hierarchies[1].of(new)
        was, now = (hierarchy.subtypes if hierarchy else {} for hierarchy in hierarchies)
        if was.keys() != now.keys():
            return None
        for tag in was:
            if (further := self._references_if_equal(was[tag], now[tag])) is None:
                return None
            references |= further
        return references

    def _references_if_equal(self, old: Node, new: Node) -> set[_Reference] | None:
        if old.value != new.value:
            return None
        try:
            text = encode(old.value)
            if text != encode(new.value) or b'"$dynamicRef"' in text:  # To Python, `true` equals 1.
                return None
        except UnicodeEncodeError:
            return None
        written = _REFERENCE.findall(text)
        if written and (self._has_ids(old.file) or self._has_ids(new.file)):
            return None
        return {(old.file, new.file, reference) for reference in written}
