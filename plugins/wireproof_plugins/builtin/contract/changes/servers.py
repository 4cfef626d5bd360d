"""Changes in the origins and base paths at which an operation is served."""

from collections.abc import Iterator

from msgspec.structs import replace

from wireproof import Site
from wireproof_plugins.builtin.contract.changes.occurrences import Holder, Occurrence
from wireproof_plugins.builtin.contract.changes.pairing import Base, bases_of, spelled
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routes import Route


def server_changes(old: Route, new: Route, lost: list[Base]) -> Iterator[Occurrence]:
    if old.servers == new.servers:
        return
    holder, sites = (
        Holder(old.operation.name, "servers"),
        (_servers_site(old.operation), _servers_site(new.operation)),
    )
    now = ", ".join(map(spelled, bases_of(new.servers)))
    for base in lost:
        before = f"base path {spelled(base)}"
        summary = f"no longer have the {before}, and have {now}"
        yield replace(
            holder.change("base path", "removed", sites, before, f"base path {now}", summary, narrows=True),
            base=base,
        )
    for base in sorted({*bases_of(old.servers)} - {*bases_of(new.servers), *lost}):
        if old.operation.path == new.operation.path:  # a variable that may be anything has a new default
            before = f"default base path {spelled(base)}"
            yield holder.change("default", "changed", sites, before, now, f"have {now} in place of {before}")
    for origin in sorted({each.origin for each in old.servers if each.is_certain}):
        if not any(each.serves(origin) for each in new.servers):
            yield holder.removed("origin", sites, f"server {origin}", f"no longer have {origin}")
    for origin in sorted({each.origin for each in new.servers if each.is_certain}):
        if not any(each.serves(origin) for each in old.servers):
            yield holder.added("origin", sites, f"server {origin}", f"now have {origin}")


def _servers_site(operation: Operation) -> Site:
    root = operation.version.root
    written = (
        owner[key]
        for owner in (operation.node, operation.path_item, root)
        for key in ("servers", "basePath", "host")
    )
    return next((each for each in written if each.value), root).site
