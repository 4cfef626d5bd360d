"""The JSON Schemas of everything that wireproof reads or writes in a format of its own."""

import json
from pathlib import Path
from typing import Any

__all__ = ["load_schema"]


def load_schema(name: str) -> dict[str, Any]:
    """The schema in `NAME.schema.json`; a name may include a subfolder."""
    schema: dict[str, Any] = json.loads((Path(__file__).parent / f"{name}.schema.json").read_bytes())
    return schema
