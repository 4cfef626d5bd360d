"""Which branches of a union a value could take, as far as a glance can tell."""

from typing import Any

from msgspec import Raw

from wireproof_plugins.lib.schema.checks import ANY_TYPE, Check, Checks
from wireproof_plugins.lib.schema.translation import Origin

GARBLE = "\ufffd"
"""What a recorder writes for bytes that it cannot decode."""


class Branches:
    """Those of a union, by their definitions' names."""

    def __init__(self, origin: Origin, checks: Checks) -> None:
        self.names = list(map(checks.translation.name_of, origin.branches))
        self.rivals = list(map(checks.translation.name_of, origin.rivals))
        branches = list(map(checks.named, self.names))
        self._by_type = {
            kind: frozenset(index for index, each in enumerate(branches) if _may_take(each, kind))
            for kind in ANY_TYPE
        }
        discriminator = origin.schema.node.get("discriminator")
        self._discriminator = discriminator if isinstance(discriminator, dict) else {}
        self._by_reference: dict[str, int] = {}
        for index, use in enumerate(origin.branches):
            steps = str(use.schema.written.get("$ref")).split("/")
            for start in range(len(steps)):  # a name stands for a reference that ends in it
                self._by_reference.setdefault("/".join(steps[start:]), index)
        tags = list(map(_tags, branches))
        self._by_tag: dict[str, tuple[dict[str, frozenset[int]], frozenset[int]]] = {}
        for name in {name for each in tags for name in each}:
            untagged = frozenset(index for index, each in enumerate(tags) if name not in each)
            allowing: dict[str, frozenset[int]] = {}
            for index in set(range(len(tags))) - untagged:
                for tag in tags[index][name]:
                    allowing[tag] = allowing.get(tag, untagged) | {index}
            self._by_tag[name] = allowing, untagged

    def possible(self, value: Any) -> frozenset[int]:
        """The branches but for those whose type or constants the value contradicts."""
        left = self._by_type[type(value)]
        if type(value) is dict:
            for name, (allowing, untagged) in self._by_tag.items():
                if type(tag := value.get(name)) is str and GARBLE not in tag:
                    left &= allowing.get(tag, untagged)
        return left

    def named(self, value: Any) -> int | None:
        """A discriminator beside a union never changes what is valid, but it says which branch was meant."""
        if not (self._discriminator and type(value) is dict):
            return None
        tag = value.get(str(self._discriminator.get("propertyName")))
        mapping = self._discriminator.get("mapping")
        if not isinstance(tag, str):
            return None
        return self._by_reference.get(str((mapping.get(tag) if isinstance(mapping, dict) else None) or tag))


def _may_take(branch: Check, kind: type) -> bool:
    kind = int if kind is Raw else kind  # `1.0` is an integer
    return all(kind in each.types for each in branch.surely_applied())


def _tags(branch: Check) -> dict[str, set[str]]:
    """For each property that is held to constants, the strings among them."""
    tags: dict[str, set[str]] = {}
    for check in branch.surely_applied():
        for name, (_, part) in check.properties.items():
            for node in (each.node for each in part.surely_applied()):
                if "const" in node or "enum" in node:
                    options = [node["const"]] if "const" in node else node["enum"]
                    strings = {each for each in options if isinstance(each, str)}
                    tags[name] = tags.get(name, strings) & strings
    return tags
