"""Variables that stand for config keys: `output.fail_on` is `WIREPROOF_OUTPUT__FAIL_ON`."""

from collections.abc import Callable, Mapping
from typing import Any

from wireproof import InputError, nearest
from wireproof_plugins.lib.command.gate.gates import percentage

_PREFIX = "WIREPROOF_"
_ON, _OFF = ("1", "true", "t", "yes", "y", "on"), ("0", "false", "f", "no", "n", "off", "")


def _list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _switch(text: str) -> bool:
    if (word := text.strip().lower()) not in _ON + _OFF:
        raise ValueError(f"'{text}' is not a valid boolean; use true or false")
    return word in _ON


_READERS: dict[str, Callable[[str], Any]] = {
    "PACKS": _list,
    "SERVERS": _list,
    "WEBHOOKS": _list,
    "OUTPUT__BASELINE": str,
    "OUTPUT__FAIL_ON": _list,
    "OUTPUT__FORMAT": str,
    "OUTPUT__MIN_COVERAGE": percentage,
    "OUTPUT__SOFT_FAIL": _switch,
    "OUTPUT__STRICT": _switch,
    "RECORDER__DROPS": _list,
    "RECORDER__KEEPS": _list,
    "SCOPE__ALLOW": _list,
    "SCOPE__DENY": _list,
}


def environment_settings(environment: Mapping[str, str]) -> dict[str, Any]:
    """Each setting by the last part of its key. An empty variable counts as unset."""
    settings = {}
    for name in sorted(name for name in environment if name.startswith(_PREFIX) and environment[name]):
        key = name.removeprefix(_PREFIX)
        if key in _READERS:
            try:
                settings[key.rpartition("__")[2].lower()] = _READERS[key](environment[name])
            except ValueError as error:
                raise InputError(f"{name}: {error}") from None
        elif "__" in key or _is_near_miss(key):  # a name such as WIREPROOF_TOKEN is the user's own
            hint = nearest(name, (_PREFIX + known for known in _READERS))
            raise InputError(f"{name}: no setting has this name{hint}")
    return settings


def _is_near_miss(key: str) -> bool:
    """Whether only the double underscore or the section is missing."""
    return any(key in (known.replace("__", "_"), known.rpartition("__")[2]) for known in _READERS)
