"""Whether a schema says a certain thing anywhere, at any depth of the value."""

from collections.abc import Callable

from wireproof_plugins.lib.schema.dialect import MOST_SCHEMAS, Schema, schemas_in


class Search:
    """For one contract. A part that cannot be read may say the thing too."""

    def __init__(self, says_it: Callable[[Schema], bool]) -> None:
        self._says_it = says_it
        self._known: dict[Schema, bool] = {}

    def may_find(self, root: Schema) -> bool:
        if root not in self._known:
            self._search(root)
        return self._known[root]

    def _search(self, root: Schema) -> None:
        seen, pending = {root}, [root]
        for schema in pending:
            if self._known.get(schema) is False:
                continue
            if (
                schema in self._known
                or self._says_it(schema)
                or schema.has_unread_parts
                or len(seen) > MOST_SCHEMAS
            ):
                self._known[root] = True
                return
            parts = *schema.parts.values(), schema.family.heirs if schema.family else []
            new = [each for part in parts for each in schemas_in(part) if each not in seen]
            seen.update(new)
            pending += new
        self._known |= dict.fromkeys(seen, False)
