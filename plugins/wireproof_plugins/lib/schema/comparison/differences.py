"""One way in which two schemas differ, as data. The wording is the caller's."""

from enum import Enum
from typing import Any, Literal, NamedTuple

from wireproof import Site


class Rest(Enum):
    """A step to the members that a schema does not single out."""

    ITEMS = "items"
    PROPERTIES = "properties"


Step = str | int | Rest
Path = tuple[Step, ...]
"""From the whole value to a part of it, by property names and array positions."""

Kind = Literal[
    # What `before` and `after` hold. An empty one means that the side is silent.
    "type",  # the names of the types admitted
    "values",  # the JSON text of each value that `enum` or `const` admits
    "bound",  # the keyword that sets the bound, and its value
    "multiple",  # each `multipleOf`
    "pattern",  # each `pattern`, or each `format`
    "remark",  # each `description`, `title` or `default`
    "heir",  # the value of a discriminator that names it
    # These hold nothing.
    "added",  # an optional property
    "removed",  # a property
    "required",
    "unique",
    "closed",  # to other properties, or opened if it widens
    "alternative",
    "unclassed",  # a keyword whose effect is not worked out
    "unused definition",
    "too intricate",
]


class Difference(NamedTuple):
    kind: Kind
    sites: tuple[Site, Site]
    """In the old schema and in the new. For a side that is silent, the schema around."""
    keyword: str = ""
    narrows: bool = False
    """Some value that the schema admitted is now refused."""
    widens: bool = False
    """Some value that the schema refused is now admitted."""
    before: tuple[Any, ...] = ()
    after: tuple[Any, ...] = ()
    path: Path = ()
