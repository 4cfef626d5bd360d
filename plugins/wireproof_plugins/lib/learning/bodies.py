"""Spells the bodies that were seen as schemas, by media type."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, reduce

from wireproof_plugins.lib.learning.calls import ENOUGH, Messages, Samples
from wireproof_plugins.lib.learning.contents import ANY_TYPE, is_form
from wireproof_plugins.lib.openapi.media import is_json_type
from wireproof_plugins.lib.openapi.sequences import splitter_of
from wireproof_plugins.lib.schema.inference.profiles import ANYTHING, NOTHING, Profile
from wireproof_plugins.lib.schema.inference.samples import FILE, STRING, as_text

MarkMaps = Callable[[Profile], Profile]


def request_profiles(request: Messages, method: str, mark_maps: MarkMaps) -> dict[str, Profile]:
    """What clients happened to send is no rule, until it has been seen often. A PATCH never has one."""

    def settled(samples: Samples) -> Profile:
        found = mark_maps(samples.profile)
        return found if samples.number >= ENOUGH and method != "PATCH" else all_optional(found)

    return dict(_profiles(request, ((name, settled(samples)) for name, samples in request.bodies)))


def response_profiles(answer: Messages, mark_maps: MarkMaps) -> dict[str, Profile]:
    found = dict(_profiles(answer, ((name, mark_maps(samples.profile)) for name, samples in answer.bodies)))
    if answer.empty and found and all(map(is_json_type, found)):
        # A schema for JSON demands a body, unless another media type is open to the answer.
        found |= {ANY_TYPE: NOTHING} if answer.empty - found.keys() else {}
    return found | {
        name: NOTHING
        for name in answer.empty & found.keys()
        if is_json_type(name) and name not in answer.garbled
    }


def words_of_media_type(media_type: str) -> list[str]:
    return [word for word in re.findall(r"[^/.+*]+", media_type) if not word.isdecimal()]


def with_media_ranges(messages: Messages, may_write: Callable[[str], bool]) -> Messages:
    """With a range, such as `application/*`, in place of each media type that may hold a value."""

    def written(media_type: str) -> str:
        choices = media_type, f"{media_type.partition('/')[0]}/*", ANY_TYPE
        return next(choice for choice in choices if all(map(may_write, words_of_media_type(choice))))

    garbled, empty = (frozenset(map(written, names)) for names in (messages.garbled, messages.empty))
    bodies = (Messages(bodies=((written(name), samples),)) for name, samples in messages.bodies)
    return reduce(Messages.join, bodies, Messages(messages.headers, (), garbled, empty))


def fields_of(found: Profile) -> Profile:
    """A query, form or header section, whose values are text."""
    properties = {name: as_text(each) for name, each in found.properties.items()}
    return found.but(properties=properties, others=found.others and as_text(found.others))


def _profiles(messages: Messages, bodies: Iterable[tuple[str, Profile]]) -> Iterator[tuple[str, Profile]]:
    for media_type, found in bodies:
        if media_type == ANY_TYPE and len(messages.bodies) > 1:
            continue  # the type that went unrecorded is most likely one of the others
        if media_type in messages.garbled:
            yield media_type, FILE
        elif is_json_type(media_type):
            yield media_type, found
        elif is_form(media_type):
            yield media_type, NOTHING if found is ANYTHING else fields_of(found)
        elif "*" in media_type or media_type.endswith(("xml", "yaml")) or splitter_of(media_type):
            yield media_type, NOTHING
        else:
            yield media_type, STRING if media_type.startswith("text/") else FILE


@lru_cache(4096)
def all_optional(found: Profile) -> Profile:
    return found.but(
        required=(),
        items=found.items and all_optional(found.items),
        properties={name: all_optional(each) for name, each in found.properties.items()},
        others=found.others and all_optional(found.others),
    )
