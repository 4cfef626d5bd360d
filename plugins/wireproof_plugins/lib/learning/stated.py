"""Path templates that are given. Each also holds for the paths that go on from it."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from wireproof import InputError
from wireproof_plugins.lib.learning.segments import spell, spell_segment
from wireproof_plugins.lib.learning.templating import Template
from wireproof_plugins.lib.openapi.paths import VARIABLE, PathIndex

_SPANNING = re.compile(r"\{([^{}]*)\+\}")
_WELL_FORMED = re.compile(r"/(?:[^{}?#\s]|\{[\w.-]+\+?\}(?!\{))*")


def stated_template(text: str) -> Template:
    """From a user, who writes `{path+}` for a variable whose values hold slashes."""
    if not _WELL_FORMED.fullmatch(text):
        raise InputError(
            f"{text}: not a path template, such as /repos/{{owner}}/{{repo}} or /files/{{path+}}"
        )
    template = Template(_SPANNING.sub(r"{\1}", text), frozenset(_SPANNING.findall(text)))
    if len(set(template.variables)) < len(template.variables):
        raise InputError(f"{text}: two variables have one name")
    if not all(f"{{{name}}}" in template.path.split("/") for name in template.spanning):
        raise InputError(f"{text}: a variable with + must be a whole segment")
    return template


class Stated:
    def __init__(self, templates: Iterable[Template]) -> None:
        self._index: PathIndex[Template] = PathIndex()
        self._is_empty = True
        for template in sorted(templates, key=lambda each: (each.path, sorted(each.spanning))):
            self._index.place(template.path, template.spanning)[0].append(template)
            self._is_empty = False

    def divide(self, raw: list[str], decoded: list[str], method: str) -> tuple[Template, list[str]]:
        """The longest template that the path starts with; then its values and the other segments, spelled."""
        for end in range(0 if self._is_empty else len(raw), 0, -1):
            for templates, values in self._index.matches(raw[:end], decoded[:end]):
                spelled = [
                    "/".join(spell_segment(unquote(part)) for part in each.split("/")) for each in values
                ]
                return templates[0], spelled + spell(decoded, method)[end:]
        return Template(), spell(decoded, method)


def restored(template: Template, divided: tuple[str, ...]) -> list[str]:
    """The segments of a path that `divide` took apart."""
    count = len(VARIABLE.findall(template.path))
    return [*template.filled(divided[:count]).split("/")[1:], *divided[count:]]
