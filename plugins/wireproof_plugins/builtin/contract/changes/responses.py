"""Changes in the statuses that an operation answers with, and in each answer."""

from collections.abc import Iterator

from wireproof_plugins.builtin.contract.changes.content import content_changes
from wireproof_plugins.builtin.contract.changes.occurrences import Answer, Holder, Occurrence, slot_of
from wireproof_plugins.builtin.contract.changes.parameters import Slots, parameter_changes
from wireproof_plugins.builtin.contract.changes.values import Values
from wireproof_plugins.lib.openapi.model import DeclaredResponse, Promises


def response_changes(values: Values, within: Holder, old: Promises, new: Promises) -> Iterator[Occurrence]:
    was, now = old.responses, new.responses
    successes = _successes(was), _successes(now)
    # A `default` that stood for errors does not take the place of a success that goes.
    kept = successes[1] - {"default"} if "default" in was.keys() - successes[0] else successes[1]
    pairs = dict.fromkeys((key, _covering(now, key, successes[0], kept)) for key in was)
    added = dict.fromkeys((_covering(was, key, *successes[::-1]), key) for key in now)
    for before, after in sorted(pairs | added, key=str):
        holder = within._replace(name=f"response {after or before}", answer=Answer(before, after))
        if before and after:
            yield from _changed(
                values,
                holder,
                was[before],
                now[after],
                success=before in successes[0] and after in successes[1],
            )
        elif after:
            sites = old.responses_site, now[after].listed_at
            yield holder.added("status", sites, f"status {after}", success=after in successes[1])
        elif before and not any(key == before for key, _ in added):  # else a range became some of its members
            sites = was[before].listed_at, new.responses_site
            if new.unread_responses is not None:
                yield holder.undecided("status", sites, new.unread_responses)
            else:
                yield holder.removed(
                    "status", sites, f"status {before}", narrows=True, success=before in successes[0]
                )


def _successes(responses: dict[str, DeclaredResponse]) -> set[str]:
    """An operation with no 2xx succeeds by a redirect, a change of protocol or its default."""
    classes = ({key for key in responses if key.startswith(start)} for start in ("2", "3", "1", "default"))
    return next(filter(None, classes), set())


def _covering(
    responses: dict[str, DeclaredResponse], key: str, own: set[str], theirs: set[str]
) -> str | None:
    """Beside a success, `default` stands for errors, and for no success that comes or goes."""
    fallback = "default" if key not in own or "default" in theirs else key
    return next((each for each in (key, f"{key[0]}XX", fallback) if each in responses), None)


def _changed(
    values: Values, holder: Holder, old: DeclaredResponse, new: DeclaredResponse, *, success: bool
) -> Iterator[Occurrence]:
    yield from content_changes(values, holder, old.body, new.body, success=success)
    yield from parameter_changes(values, holder, _headers(old), _headers(new), (old.body.site, new.body.site))


def _headers(response: DeclaredResponse) -> Slots:
    return {slot_of("header", each.name, []): each for each in response.headers}
