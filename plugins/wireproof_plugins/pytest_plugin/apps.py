"""Takes the contract from each app that the tests call, and tells which calls it leaves out on purpose."""

import json
import warnings
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256

import msgspec

from wireproof import InputError
from wireproof_plugins.pytest_plugin.judge import SuiteJudge
from wireproof_plugins.pytest_plugin.messages import SuppliedContract, WatcherMessage
from wireproof_plugins.pytest_plugin.snapshot import stable_json
from wireproof_plugins.pytest_plugin.tap import CalledApp, TappedCall

_APPS_REMEMBERED = 32
_NO_SUCH_OPERATION = 404, 405


class AppContracts:
    """Loads the contract of each app into the judge, under a key that is the same in every process."""

    def __init__(self, judge: SuiteJudge, ask_hook: Callable[..., object]) -> None:
        self._judge, self._ask_hook = judge, ask_hook
        self._unsent: dict[str, SuppliedContract] = {}
        self._problem = ""
        self._key_of = lru_cache(_APPS_REMEMBERED)(self._load)

    def contract_for(self, tapped: TappedCall) -> str | None:
        """Return the key of the contract that covers a call, or `None` if none does."""
        key = tapped.app and self._key_of(tapped.app)
        return key if key and not self._leaves_out(key, tapped) else None

    def hand_over(self, message: WatcherMessage) -> None:
        """Move the contracts that the reporter has yet to get, and any problem, to a message."""
        message.contracts.update(self._unsent)
        message.problem, self._problem, self._unsent = self._problem, "", {}

    def _leaves_out(self, key: str, tapped: TappedCall) -> bool:
        """True if the app answered the call with something that it keeps out of its contract."""
        call = tapped.call
        if call.request.header("access-control-request-method"):  # No contract lists a CORS preflight.
            return False
        if (is_documented := tapped.is_documented()) is not None:
            return not is_documented
        is_declared = self._judge.contracts[key].declares(call.method, call.url)
        return not is_declared and call.status not in _NO_SUCH_OPERATION

    def _load(self, called: CalledApp) -> str | None:
        """Return the key of the app's contract, or `None` if it has none."""
        try:
            if not (supplied := self._contract_of(called)):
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
            return key
        return None

    def _contract_of(self, called: CalledApp) -> SuppliedContract | None:
        bases: list[str] = []
        with warnings.catch_warnings(action="ignore"):  # A suite may turn warnings into errors.
            value = self._ask_hook(app=called.app)
            if value is None and called.generate:
                value, bases = called.generate()
        if value is None:
            return None
        supplied = self._judge.supplied(value, "pytest_wireproof_contract")
        document = supplied.document and stable_json(json.loads(supplied.document))
        return SuppliedContract(supplied.file, document, sorted({base or "/" for base in bases}))
