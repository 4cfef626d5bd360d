"""An agent tool, declared once for every door that serves it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from wireproof.errors import InputError



@dataclass(frozen=True, kw_only=True)
class Tool:
    description: str
    input_schema: Mapping[str, Any]
    output_schema: Mapping[str, Any]
    handler: Callable[["Engine", dict[str, Any]], dict[str, Any]]
    """Gets arguments that fit `input_schema`, and raises `ToolError` for what a schema cannot say."""
    read_only: bool = False
    """It changes nothing and contacts nothing, so a client may call it without asking."""


class ToolError(InputError):
    """An argument is unusable. `field` is its path, such as `redirects[0].status`."""

    def __init__(self, detail: str, *, field: str = "", code: str = "INVALID_INPUT") -> None:
        super().__init__(detail)
        self.field = field
        self.code = code
