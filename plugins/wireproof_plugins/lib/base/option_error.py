"""An error about an option, which each door calls by its own name."""

from wireproof import InputError


class OptionError(InputError):
    """The message is `before`, the option's name, and `after`."""

    def __init__(self, before: str, flag: str, argument: str, after: str = "") -> None:
        super().__init__(before, flag, argument, after)
        self.argument = argument
        """The name that Python and the agent tools use."""
        self._before, self._flag, self._after = before, flag, after

    def __str__(self) -> str:
        return self.naming(self._flag)

    def naming(self, name: str) -> str:
        return f"{self._before}{name}{self._after}"
