"""Compiles the definitions of a translation, so that a value can be tested against any one of them."""

from collections.abc import Iterable

from wireproof_plugins.lib.schema.on_demand import OnDemandValidator, ref_to
from wireproof_plugins.lib.schema.translation import Translation


class CompiledDefinitions:
    """Each definition is served by the validator that compiled it first, whichever root needs it later."""

    def __init__(self, translation: Translation) -> None:
        self._translation = translation
        self._validators: dict[str, OnDemandValidator] = {}
        self._refused: set[str] = set()

    def compile(self, roots: Iterable[str]) -> bool:
        """Compile all that is new under some translated definitions. False if the library refuses it."""
        if new := list(self._translation.reached(roots, self._validators)):
            by_name = {name: {"items": ref_to(name)} for name in new}
            try:
                validator = OnDemandValidator({"properties": by_name}, new, self._translation.define)
            except ValueError:
                return False
            self._validators |= dict.fromkeys(new, validator)
        return True

    def is_usable(self, name: str) -> bool:
        """True if the definition compiles, with all that it reaches."""
        if name not in self._validators and name not in self._refused and not self.compile([name]):
            self._refused.add(name)
        return name in self._validators

    def accepts(self, name: str, array: bytes) -> bool:
        """True if the named definition accepts every item of a JSON array."""
        if name not in self._validators and not self.is_usable(name):
            return False
        return self._validators[name].is_valid(b'{"%b":%b}' % (name.encode(), array))
