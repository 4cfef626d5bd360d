"""Writes a whole contract as YAML that reads back the same under YAML 1.1 and 1.2."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

_NUMBER_IN_YAML_12 = re.compile(r"(?:[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|0o[0-7]+)\Z")


class _Dumper(yaml.SafeDumper):
    """Writes YAML without aliases, with indented lists, and with short lists of strings on one line."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_list(self, data: Sequence[object]) -> yaml.SequenceNode:  # type: ignore[override]
        is_short = all(isinstance(item, str) for item in data) and len(repr(data)) <= 80
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_short)


_Dumper.add_representer(list, _Dumper.represent_list)
# PyYAML knows only YAML 1.1, and would leave the quotes off text such as `1e3`.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER_IN_YAML_12, list("-+.0123456789"))


def dump_yaml(contract: Any, *, sort_keys: bool = False) -> str:
    return yaml.dump(contract, Dumper=_Dumper, sort_keys=sort_keys, allow_unicode=True, width=120)
