"""A folder with the bookshop's contract and traffic to order, for tests of gates, config and formats."""

import json
import shutil
from contextlib import chdir
from subprocess import CompletedProcess
from unittest.mock import patch

from support import ROOT, cli_runner
from wireproof_plugins.lib.command.program import run_program

BOOK = {"title": "Salt Marsh", "price": 12.5}
ONE = "/books/9780000000002"
SECRET = "sk-9f8e7d6c5b4a"
HOSTILE = "\"'></script></pre><img src=x onerror=alert(1)>]]>|`\\|[a](b) @all &lt; \x1b[2J\u202e\x00\n# h"


def answer(path, body, status=200, headers=()):
    """A HAR entry for a GET. A `body` of None is one that the recorder dropped."""
    content = {"size": 40} if body is None else {"size": len(json.dumps(body)), "text": json.dumps(body)}
    sent = [("Host", "api.bookshop.example"), *headers]
    return {
        "request": {
            "method": "GET",
            "url": f"https://api.bookshop.example/v1{path}",
            "headers": [{"name": name, "value": value} for name, value in sent],
            "bodySize": 0,
        },
        "response": {
            "status": status,
            "headers": [{"name": "Content-Type", "value": "application/json"}],
            "content": content | {"mimeType": "application/json"},
        },
    }


GOOD, GOOD_LIST = answer(ONE, BOOK), answer("/books", [BOOK])
BAD_PRICE = answer(ONE, BOOK | {"price": "12.50"})
BAD_TITLE = answer(ONE, BOOK | {"title": 7})
BAD_LIST = answer("/books", [BOOK | {"price": "12.50"}])
EXTRA = answer(ONE, BOOK | {"stock": 3})  # a WARN
DROPPED = answer(ONE, None)


class Shop:
    def __init__(self, folder):
        self.folder = folder
        shutil.copy(ROOT / "docs/examples/bookshop/openapi.yaml", folder)

    def write(self, name, content):
        file = self.folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def run(self, *arguments, env=None):
        """The command, in this process: starting one for each row of a table is most of its cost."""
        argv = ["wireproof", *map(str, arguments)]
        with chdir(self.folder), patch("sys.argv", argv), cli_runner().isolation(env=env) as (out, err, *_):
            return CompletedProcess(argv, run_program(), out.getvalue().decode(), err.getvalue().decode())

    def drift(self, entries, *flags, command="drift", **options):
        self.write("traffic.har", {"log": {"entries": entries}})
        return self.run(command, "openapi.yaml", "traffic.har", *flags, **options)

    def report(self, entries, *flags, **options):
        result = self.drift(entries, "--json", *flags, **options)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def accept(self, entries, *flags, reason=""):
        """Writes `known.json`, and gives its entries."""
        result = self.drift(entries, "--write-baseline", "known.json", *flags)
        assert result.returncode == 0, result.stderr
        baseline = self.read("known.json")
        if reason:
            baseline["accepted"] = [entry | {"reason": reason} for entry in baseline["accepted"]]
            self.write("known.json", baseline)
        return baseline["accepted"]
