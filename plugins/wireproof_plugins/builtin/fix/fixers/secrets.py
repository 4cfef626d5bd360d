"""No edit excuses a `writeOnly` property that came back."""

from collections.abc import Iterable, Iterator

from wireproof_plugins.lib.fixing.case import Case, schemas_of
from wireproof_plugins.lib.fixing.edits import Edit, UnfixableError
from wireproof_plugins.lib.schema.dialect import within
from wireproof_plugins.lib.schema.inference.profiles import Profile

_CAME_BACK = "a writeOnly property came back, which only the server can put right"


def keep_secret(_case: Case) -> Edit:
    raise UnfixableError(_CAME_BACK)


def refuse_secrets(case: Case, names: Iterable[str]) -> None:
    """For properties that an edit would declare in a response. The operation's other bodies may mark them."""
    promises = [each.promises for each in case.operations if each.unread is None]
    bodies = [each.body for each in promises]
    bodies += (response.body for each in promises for response in each.responses.values())
    wanted = set(names)
    for schema in within(each for body in bodies for each in schemas_of(body)):
        for name, child in schema.parts.get("properties", {}).items():
            if name in wanted and case.scene.outline(child).marks("writeOnly"):
                raise UnfixableError(_CAME_BACK)


def names_in(found: Profile) -> Iterator[str]:
    """Those of the properties, at any depth."""
    yield from found.properties
    for each in filter(None, (*found.properties.values(), found.items, found.others)):
        yield from names_in(each)
