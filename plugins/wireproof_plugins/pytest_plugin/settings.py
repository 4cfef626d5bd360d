"""Reads the pytest plugin's settings. A flag beats pytest's ini file, which beats `wireproof.yaml`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pytest

from wireproof import Engine, InputError, PackChoice, load_document
from wireproof_plugins.lib.base.paths import relative_name, with_slashes
from wireproof_plugins.lib.base.storage import FileKind, check_output, is_same_file
from wireproof_plugins.lib.command.config import PYTEST_SECTION, Config
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.gates import percentage
from wireproof_plugins.lib.command.options import files_among
from wireproof_plugins.pytest_plugin.judge import SuiteJudge, fixture_named_by
from wireproof_plugins.pytest_plugin.options import (
    FIXTURE_PREFIX,
    REPEATABLE,
    default_config,
    is_turned_on,
    names_tests,
)
from wireproof_plugins.pytest_plugin.snapshot import UPDATE_FLAG, Snapshot


@dataclass(frozen=True)
class PytestSettings:
    """What the user asks of one pytest run."""

    judge: SuiteJudge
    delivery: Delivery
    har: Path | None
    snapshots: Sequence[Snapshot]
    home: Path
    """The folder that paths are relative to. It is stored because a test may change directory."""

    @classmethod
    def of(cls, pytest_config: pytest.Config) -> Self | None:
        """Read the settings. Return `None` if nothing turns the plugin on."""
        options = _PytestOptions(pytest_config)
        file = options.path("config") or _relative(default_config(pytest_config))
        if not (is_turned_on(pytest_config) or (file and _has_section(file))):
            return None
        config = Config(Engine(), file, PYTEST_SECTION)
        har, copies = options.path("har"), list(dict.fromkeys(options.paths("snapshot")))
        if (is_updating := options.flag("update_snapshot")) and not copies:
            raise InputError(f"{UPDATE_FLAG} needs --wireproof-snapshot=FILE")
        contract = options.contract() or config.contract
        if copies and contract and not fixture_named_by(contract):
            # The config may name the snapshot, as the contract of the other commands.
            if options.contract() and not any(is_same_file(contract, file) for file in copies):
                raise InputError(
                    f"a snapshot is a copy of the contract that an app generates, but {contract} is named as "
                    "the contract; to compare two files, run wireproof breaking"
                )
            contract = None
        packs = list(map(options.pack, options.comma_list("pack"))) or config.values.get("packs", ())
        overlays = options.paths("overlay") or config.overlays_of(contract or next(iter(copies), ""))
        choices = _delivery_options(options)
        reports = [_parse_report(options, text) for text in options.value("report") or ()]
        apis = () if copies else config.named_apis(contract)
        if apis and options.paths("overlay"):
            raise InputError("with 'apis' in the config, give each API its 'overlays' there")
        inputs = [name for name in (contract, *copies, *overlays) if name]
        inputs += files_among({"contract": apis})
        delivery = Delivery.configured(config, packs=packs, reports=reports, inputs=inputs, **choices)
        if har:
            outputs = [delivery.write_baseline, *(report for _, report in reports)]
            check_output(har, FileKind.CAPTURE, "--wireproof-har", [*inputs, *outputs])
        servers = options.value("server") or config.values.get("servers", ())
        snapshots = [Snapshot.open(file, is_updating=is_updating) for file in copies]
        only_records = bool(har) and not (
            apis or contract or snapshots or pytest_config.option.wireproof is not None
        )
        judge = SuiteJudge(
            apis or contract, overlays, packs, servers, config, snapshots, is_wanted=not only_records
        )
        return cls(judge, delivery, har, snapshots, Path.cwd())


class _PytestOptions:
    """Reads flags and ini keys. It returns paths relative to the working folder, as reports show them."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def value(self, name: str) -> Any:
        return self.flag(name) or self._config.getini(_option_name(name))

    def flag(self, name: str) -> Any:
        """Return a flag's value. Refuse two values for a flag that takes one."""
        value = self._config.getoption(_option_name(name))
        if name in REPEATABLE or not isinstance(value, list):
            return value
        if len(values := set(filter(None, value))) > 1:
            flag = _option_name(name).replace("_", "-")
            raise InputError(f"--{flag} takes one value, and is given {len(values)}")
        return min(values, default="")

    def comma_list(self, name: str) -> list[str]:
        """Return all the values of a setting, split at commas."""
        return [part for value in self.value(name) or () for part in map(str.strip, value.split(",")) if part]

    def path(self, name: str) -> Path | None:
        return self.resolve_path(name, text) if (text := self.value(name)) else None

    def paths(self, name: str) -> list[Path]:
        return [self.resolve_path(name, text) for text in self.value(name) or () if text]

    def resolve_path(self, name: str, text: str) -> Path:
        """Return the path that a setting names. One from the ini file is relative to that file."""
        ini = self._config.inipath
        if self.flag(name) or not ini or Path(text).is_absolute():
            return Path(text)
        return Path(relative_name(ini.parent / text))

    def pack(self, text: str) -> str:
        choice = PackChoice.parse(text)
        name = str(choice.name)
        return (
            str(choice._replace(name=f"{self.resolve_path('pack', name)}/"))
            if "/" in with_slashes(name)
            else text
        )

    def contract(self) -> str:
        text: str = self.value("")
        if not text or text.startswith(FIXTURE_PREFIX):
            return text
        if names_tests(file := str(self.resolve_path("", text))):
            raise InputError(f"{text} looks like tests; name an OpenAPI file as the contract, or name none")
        return file


def _option_name(name: str) -> str:
    return f"wireproof_{name}".rstrip("_")


def _relative(file: Path | None) -> Path | None:
    return Path(relative_name(file)) if file else None


def _has_section(file: Path) -> bool:
    """True if the config file has a section for pytest."""
    document = load_document(file)
    sections = document.get("commands") if isinstance(document, dict) else None
    return isinstance(sections, dict) and PYTEST_SECTION in sections


def _delivery_options(options: _PytestOptions) -> dict[str, Any]:
    """Return the options for the gate and the report that the user has set."""
    choices = {name: options.value(name) for name in ("strict", "soft_fail", "verbose", "min_coverage")}
    choices |= {"baseline": options.path("baseline"), "fail_on": options.comma_list("fail_on")}
    if written := options.flag("write_baseline"):
        choices["write_baseline"] = Path(written)
        if not options.flag("baseline"):  # The ini file's baseline is about to be replaced.
            del choices["baseline"]
    try:
        percentage(choices["min_coverage"] or 0)
    except ValueError as error:
        raise InputError(f"--wireproof-min-coverage: {error}") from None
    return {name: choice for name, choice in choices.items() if choice}


def _parse_report(options: _PytestOptions, text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not file:
        raise InputError("--wireproof-report takes FORMAT=FILE, such as html=wireproof.html")
    return name, options.resolve_path("report", file)
