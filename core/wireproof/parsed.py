"""What a pack's files parse to, so that a run on packs that ship with it imports neither lark nor PyYAML.

Each entry stands under the very text that it was made from, so an edited file is simply parsed again.
Rules are still checked and compiled on every run. `make parsed` writes those of the default packs.
"""

import json
from pathlib import Path
from typing import Any, Self

import msgspec

from wireproof.documents import parse_document, read_bytes, read_text
from wireproof.language.trees import Node, from_json, to_json

FILE_NAME = "parsed.ndjson"


class Parsed:
    def __init__(self) -> None:
        self.trees: dict[str, Node] = {}
        self._documents: dict[str, Any] = {}

    @classmethod
    def shipped_in(cls, folder: Path) -> Self:
        parsed, file = cls(), folder / FILE_NAME
        lines = read_bytes(file).splitlines() if file.exists() else []
        for kind, text, value in map(msgspec.json.decode, lines):
            if kind == "tree":
                parsed.trees[text] = from_json(value)
            else:
                parsed._documents[text] = value
        return parsed

    def document(self, file: Path) -> Any:
        if (text := read_text(file)) not in self._documents:
            self._documents[text] = parse_document(text, str(file))
        return self._documents[text]

    def text(self) -> str:
        entries = [["document", text, value] for text, value in self._documents.items()]
        entries += (["tree", text, to_json(self.trees[text])] for text in sorted(self.trees))
        return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)
