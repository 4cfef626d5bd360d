"""Refuses a key that is set twice: a second `output` would silently drop the gates of the first."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from wireproof import InputError


def refuse_repeated_keys(text: str, file: Path) -> None:
    import yaml

    with suppress(yaml.YAMLError):  # JSON that is not also YAML
        _check(yaml.compose(text, yaml.CSafeLoader), file)


def _check(node: Any, file: Path) -> None:
    import yaml

    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if key.value in seen:
                raise InputError(f"{file}: line {key.start_mark.line + 1}: '{key.value}' is set twice")
            seen.add(key.value)
            _check(value, file)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check(item, file)
