"""Takes the contract from each app that the tests call, and tells which calls it leaves out on purpose."""

import json
import re
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

import msgspec

from wireproof import InputError
from wireproof_plugins.lib.traffic.recording import LiveCall
from wireproof_plugins.pytest_plugin.judge import SuiteJudge
from wireproof_plugins.pytest_plugin.messages import SuppliedContract, WatcherMessage
from wireproof_plugins.pytest_plugin.snapshot import stable_json
from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, TappedCall

_APPS_REMEMBERED = 32
_NO_SUCH_OPERATION = 404, 405
_ENDS_IN_A_PATH = re.compile(r"(?P<before>(?:[\w.-]*/)?)[{<](?P<name>\w+:path|path:\w+)[}>]/?$")
"""Matches `files/{name:path}`, `files/{path:name}` and `files/<path:name>`, as the frameworks write it."""


class AppContracts:
    """Loads the contract of each app into the judge, under a key that is the same in every process."""

    def __init__(self, judge: SuiteJudge, ask_hook: Callable[..., object]) -> None:
        self._judge, self._ask_hook = judge, ask_hook
        self._unsent: dict[str, SuppliedContract] = {}
        self._problem = ""
        self._loaded = lru_cache(_APPS_REMEMBERED)(self._load)

    def contract_for(self, tapped: TappedCall) -> str | None:
        """Return the key of the contract that covers a call, or `None` if none does."""
        if not (loaded := tapped.app and self._loaded(tapped.app)):
            return None
        key, generated = loaded
        if generated.inserted:
            tapped.call.url = self._public_url(key, generated, tapped.call)
        return None if self._leaves_out(key, tapped) else key

    def hand_over(self, message: WatcherMessage) -> None:
        """Move the contracts that the reporter has yet to get, and any problem, to a message."""
        message.contracts.update(self._unsent)
        message.problem, self._problem, self._unsent = self._problem, "", {}

    def _public_url(self, key: str, generated: Generated, call: LiveCall) -> str:
        """Return the URL that this call would have through the proxy that the contract assumes."""
        parts = urlsplit(call.url)
        bases = sorted(generated.bases, key=len, reverse=True)
        paths = [
            generated.inserted + parts.path[len(base) :] for base in bases if parts.path.startswith(base)
        ]
        urls = [parts._replace(path=path).geturl() for path in paths] or [call.url]
        return next((url for url in urls if self._judge.contracts[key].declares(call.method, url)), urls[0])

    def _leaves_out(self, key: str, tapped: TappedCall) -> bool:
        """True if the app answered the call with something that it keeps out of its contract."""
        call = tapped.call
        if call.request.header("access-control-request-method"):  # No contract lists a CORS preflight.
            return False
        if (is_documented := tapped.is_documented()) is not None:
            return not is_documented
        is_declared = self._judge.contracts[key].declares(call.method, call.url)
        return not is_declared and call.status not in _NO_SUCH_OPERATION

    def _load(self, called: CalledApp) -> tuple[str, Generated] | None:
        """Return the key of the app's contract and what its framework knows, or `None` if it has none."""
        try:
            supplied, generated = self._contract_of(called)
            if not supplied:
                return None
            key = sha256(msgspec.json.encode(supplied)).hexdigest()
            if key not in self._judge.contracts:
                self._judge.load(supplied, key)
                self._unsent[key] = supplied
        except InputError as error:
            self._problem = str(error)
        except Exception as error:
            self._problem = f"the app cannot generate its contract: {type(error).__name__}: {error}"
        else:
            return key, generated
        return None

    def _contract_of(self, called: CalledApp) -> tuple[SuppliedContract | None, Generated]:
        generated = Generated({})
        with warnings.catch_warnings(action="ignore"):  # A suite may turn warnings into errors.
            value = self._ask_hook(app=called.app)
            if value is None and called.generate:
                generated = called.generate()
                value = generated.document
        if value is None:
            return None, generated
        supplied = self._judge.supplied(value, "pytest_wireproof_contract")
        if supplied.file:
            return supplied, generated
        document = json.loads(supplied.document)
        _mark_variables_that_hold_slashes(document, generated.routes)
        bases = ["/"] if generated.inserted else sorted({base or "/" for base in generated.bases})
        return SuppliedContract("", stable_json(document), bases), generated


def _mark_variables_that_hold_slashes(document: dict[str, Any], routes: Sequence[str]) -> None:
    """Say in the contract which variables take the rest of a path. Generators drop that."""
    endings = tuple(
        f"{found['before']}{{{found['name'].removeprefix('path:').removesuffix(':path')}}}"
        for route in routes
        if (found := _ENDS_IN_A_PATH.search(route))
    )
    for path, item in document.get("paths", {}).items() if endings else ():
        if (path := path.rstrip("/")).endswith(endings):
            holders = (holder for holder in (item, *item.values()) if isinstance(holder, dict))
            for parameter in (parameter for holder in holders for parameter in holder.get("parameters", ())):
                if parameter.get("in") == "path" and path.endswith(f"{{{parameter['name']}}}"):
                    parameter["x-multi-segment"] = True
