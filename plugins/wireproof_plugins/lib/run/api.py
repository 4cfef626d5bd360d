"""An `Api` is a contract and the place where it was served. A run takes any number of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from wireproof import InputError, read_bytes
from wireproof_plugins.lib.base.text import OptionError
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.openapi.servers import Server, given_server
from wireproof_plugins.lib.schema.nodes import ReadFile, refers_to_files

if TYPE_CHECKING:
    from wireproof_plugins.lib.openapi.sources import ContractSource
    from wireproof_plugins.lib.subjects.matcher import Matcher


@dataclass(frozen=True, eq=False)
class Api:
    """A contract, and where its API was served."""

    contract: str | Path
    servers: Sequence[str] = ()
    """The servers that replace the contract's own."""
    webhooks: Sequence[str] = ()
    """Where webhooks went. Each is `NAME=URL`, or the one URL to which all of them go."""
    roots: Sequence[Path] | None = None
    """The folders that a `$ref` may reach, in place of the usual ones."""
    home: Path = field(default_factory=Path.cwd)
    """The folder that `contract` is relative to."""
    read: ReadFile = read_bytes
    make_router: Callable[[Contract, Sequence[str]], Router] = Router
    name: str = ""
    """Its key under `apis` in the config. A lone contract has none."""
    is_judged: bool = True
    """If false, the API is in the run only so that no other is given its traffic."""

    @classmethod
    def of_source(cls, source: "ContractSource", servers: Sequence[str] = (), name: str = "") -> Self:
        """Return the API of a contract that may be a git revision."""
        return cls(source.name, servers, roots=source.roots, home=source.home, read=source.read, name=name)

    @property
    def served_at(self) -> Sequence[Server]:
        """Its servers. The contract is loaded only if it is needed to tell."""
        if self.servers and self.make_router is Router:
            return list(map(given_server, self.servers))
        return self.matcher.router.claimed_servers

    @property
    def may_call_back(self) -> bool:
        """False if a look at the contract's text, without loading it, shows that the API makes no calls."""
        if self.webhooks or isinstance(self.contract, Overlaid):
            return True
        text = self.read(self.home / self.contract)
        return b"callbacks" in text or refers_to_files(text)

    @cached_property
    def matcher(self) -> "Matcher":
        """The matcher for the contract, which is loaded on first use, once in each process."""
        # A run with no contract should not pay for importing the validator.
        from wireproof_plugins.lib.subjects.matcher import Matcher

        contract = Contract(self.contract, self.home, self.roots, self.read)
        return Matcher(contract, self.make_router(contract, self.servers), self.webhooks)

    @property
    def not_the_same(self) -> str:
        """The error to give if a worker's copy of the contract differs."""
        return (
            f"{self.contract}: a worker sees a different version of this file, or of a file that it refers to"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        if self.read is read_bytes and not (self.home / self.contract).is_file():
            raise InputError(
                f"{self.contract}: workers cannot read a pipe; save it as a file, or use --jobs 1"
            )
        roots = self.roots and [root.absolute() for root in self.roots]
        values = {field.name: getattr(self, field.name) for field in fields(self)} | {"roots": roots}
        return Api, tuple(values.values())


Contracts = str | Path | Sequence[Api]
"""What a command judges against: a lone contract's file, or the config's `apis`."""


def apis_of(
    contract: Contracts | None,
    servers: Sequence[str] = (),
    webhooks: Sequence[str] = (),
    roots: Sequence[Path] | None = None,
) -> list[Api]:
    """Return the APIs of a run. `servers` and `webhooks` replace those of the one that is judged."""
    if not contract:
        return []
    if isinstance(contract, str | PathLike):
        return [Api(contract, servers, webhooks, roots)]
    if (servers or webhooks) and sum(api.is_judged for api in contract) > 1:
        names = ("--server", "servers") if servers else ("--webhook", "webhooks")
        raise OptionError("", *names, " is for one API: name its contract too, or set it under 'apis'")
    return [
        replace(api, servers=servers or api.servers, webhooks=webhooks or api.webhooks, roots=roots)
        if api.is_judged
        else replace(api, roots=roots)
        for api in contract
    ]
