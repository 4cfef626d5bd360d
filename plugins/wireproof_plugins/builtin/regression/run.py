"""Runs traffic to write a regression suite, and replays a suite from its file."""

import dataclasses
import gc
import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from wireproof import Engine, Pack, PackChoice, Report, Rulebook
from wireproof_plugins.builtin.regression.cases import cases_of, replay_cases
from wireproof_plugins.builtin.regression.changes import ReplayChanges, findings_of
from wireproof_plugins.builtin.regression.collector import SuiteCollector
from wireproof_plugins.builtin.regression.replay import Replayed, replay_calls
from wireproof_plugins.builtin.regression.suite import Sources, Suite
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.openapi.servers import given_server
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs, drift_rulebook
from wireproof_plugins.lib.traffic.captures import Piece

_BLOCKS_WORTH_COLLECTING = 1_000_000


def free_cycles() -> None:
    """Collect garbage if the heap has about 100 MB or more. In a smaller one that only costs time."""
    if sys.getallocatedblocks() > _BLOCKS_WORTH_COLLECTING:
        gc.collect()


def record(inputs: Inputs) -> tuple[Report, Suite]:
    """Judge the traffic, and return the report that `drift` would give, with the suite."""
    rulebook = inputs.rulebook()
    inputs = dataclasses.replace(inputs, packs=rulebook)
    report, suite = _collect(inputs, rulebook)
    free_cycles()  # The collector's caches have cycles, and their memory is needed for the replay.
    return report, _calibrate(suite, rulebook, replay_calls(inputs, suite, ""))


def _collect(inputs: Inputs, rulebook: Rulebook) -> tuple[Report, Suite]:
    assert inputs.api
    engine, contract, servers = inputs.engine, inputs.api.contract, inputs.api.servers
    matcher = inputs.api.matcher
    pieces, digests = _with_digests(inputs.open_traffic())
    report, [collector], whole, _, setup = run(inputs, [SuiteCollector], lambda _: pieces)
    collector.add_whole(whole, setup)
    text = matcher.contract.version.root.file.text
    is_as_on_disk = Path(contract).is_file() and not isinstance(contract, Overlaid)
    sources = Sources(
        _file_digest(Path(contract)) if is_as_on_disk else hashlib.sha256(text.encode()).hexdigest(),
        tuple(sorted(digest() for digest in digests)),
    )
    complete = Coverage.of(report).complete
    cases, examples = cases_of(engine, rulebook, collector.examples.kept(), sources, complete=complete)
    calls, findings = collector.structure(report, setup)
    suite = Suite(
        sources=sources,
        packs=tuple(_pack_argument(engine, pack, rulebook) for pack in rulebook.packs),
        servers=tuple(sorted({str(given_server(url)) for url in servers})),  # without any userinfo
        complete=complete,
        capped=collector.capped(),
        cases=cases,
        examples=examples,
        findings=tuple(findings),
        calls=tuple(calls),
    )
    return report, suite


def replay(
    engine: Engine,
    file: Path,
    *,
    contract: str | Path | None = None,
    servers: Sequence[str] = (),
    packs: Sequence[str | Path] = (),
) -> Report:
    """Judge a suite's stored facts again or, given a contract, its recorded structure."""
    suite = Suite.load(file)
    rulebook = drift_rulebook(engine, packs, suite.packs)
    if contract is None:
        return replay_cases(engine, rulebook, suite)
    replayed = replay_calls(
        Inputs(engine, [Api(contract, servers or suite.servers)], packs=rulebook), suite, str(file)
    )
    return ReplayChanges(rulebook, suite, replayed).report()


def _calibrate(suite: Suite, rulebook: Rulebook, replayed: Replayed) -> Suite:
    """Adjust the findings so that replaying the suite's own contract fixes and breaks nothing.

    A shape may prove a finding in other words than the values did, as for a `oneOf` whose branch a
    discriminator chose. Such findings are added. One that replay would wrongly call fixed is detached from
    its calls, and so is always undecided.
    """
    reported = {found.id for found in replayed.report.findings}
    lost = {finding.id for finding in ReplayChanges(rulebook, suite, replayed).having("fixed")}
    findings, calls = {finding.id: finding for finding in suite.findings}, []
    for call, subjects in zip(suite.calls, replayed.subjects, strict=True):
        proven = set(findings_of(rulebook.judge(*subjects)))
        names = set(call.findings) - lost
        for finding in sorted(proven, key=repr):
            if finding.id in reported:
                findings.setdefault(finding.id, finding)
                names.add(finding.id)
        calls.append(replace(call, findings=tuple(sorted(names))))
    ordered = sorted(
        findings.values(), key=lambda finding: (finding.operation, finding.rule, finding.about, finding.id)
    )
    unsettled = tuple(sorted(check.id for check in replayed.report.unsettled))
    return replace(suite, findings=tuple(ordered), calls=tuple(calls), unsettled=unsettled)


def _pack_argument(engine: Engine, pack: Pack, rulebook: Rulebook) -> str:
    """Return the argument of `--pack` that selects this pack again."""
    if pack.name in engine.packs and engine.packs[pack.name].resolve() == pack.folder.resolve():
        name = pack.name
    else:
        name = pack.folder.as_posix() if pack.folder.is_absolute() else f"./{pack.folder.as_posix()}"
    return str(PackChoice(name, in_part=any(rule.pack == pack.name for rule in rulebook.left)))


def _with_digests(pieces: list[Piece]) -> tuple[list[Piece], list[Callable[[], str]]]:
    """Return the pieces, and for each capture a function that gives its SHA-256 once they are read."""
    files = {piece.file for piece in pieces if piece.pipe is None}
    digests: list[Callable[[], str]] = [partial(_file_digest, file) for file in files]

    def hashed(piece: Piece) -> Piece:
        """A pipe can be read only once, so it is hashed as it is judged."""
        if (pipe := piece.pipe) is None:
            return piece
        digest = hashlib.sha256()
        digests.append(digest.hexdigest)

        def chunks() -> Iterator[bytes]:
            for chunk in pipe:
                digest.update(chunk)
                yield chunk

        return dataclasses.replace(piece, pipe=chunks())

    return list(map(hashed, pieces)), digests


def _file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
