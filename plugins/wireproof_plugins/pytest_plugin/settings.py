"""What a run is asked for. A flag beats pytest's ini file, which beats `wireproof.yaml`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pytest

from wireproof import Engine, InputError, PackChoice, load_document
from wireproof_plugins.lib.base.storage import FileKind, check_output
from wireproof_plugins.lib.command.config import PYTEST_SECTION, Config
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.gates import percentage
from wireproof_plugins.pytest_plugin.judge import FIXTURE, Judge
from wireproof_plugins.pytest_plugin.options import REPEATABLE, is_asked, usual_config


@dataclass(frozen=True)
class Settings:
    judge: Judge
    delivery: Delivery
    har: Path | None
    home: Path
    """The folder that the paths are relative to. Tests may leave it."""

    @classmethod
    def of(cls, pytest_config: pytest.Config) -> Self | None:
        """`None` if it turns out that nothing is asked for."""
        given = _Given(pytest_config)
        file = given.path("config") or _relative(usual_config(pytest_config))
        if not (is_asked(pytest_config) or (file and _has_section(file))):
            return None
        config = Config(Engine(), file, PYTEST_SECTION)
        har = given.path("har")
        contract = given.contract() or config.contract
        if not contract and (pytest_config.option.wireproof is not None or not har):
            raise InputError(
                "no contract is named; give --wireproof=FILE, or set 'contract' in wireproof.yaml"
            )
        packs = list(map(given.pack, given.listed("pack"))) or config.values.get("packs", ())
        overlays = given.paths("overlay") or (config.overlays_of(contract) if contract else [])
        choices = _choices(given)
        reports = [_report(given, each) for each in given.value("report") or ()]
        inputs = [name for name in (contract, *overlays) if name]
        delivery = Delivery.configured(config, packs=packs, reports=reports, inputs=inputs, **choices)
        if har:
            outputs = [delivery.write_baseline, *(report for _, report in reports)]
            check_output(har, FileKind.CAPTURE, "--wireproof-har", [*inputs, *outputs])
        servers = given.value("server") or config.values.get("servers", ())
        judge = Judge(contract, overlays, packs, servers, config)
        return cls(judge, delivery, har, Path.cwd())


class _Given:
    """The flags and the ini file. Paths come out relative to the working folder, as reports show them."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def value(self, name: str) -> Any:
        return self.flag(name) or self._config.getini(_key(name))

    def flag(self, name: str) -> Any:
        given = self._config.getoption(_key(name))
        if name in REPEATABLE or not isinstance(given, list):
            return given
        if len(values := set(filter(None, given))) > 1:
            flag = _key(name).replace("_", "-")
            raise InputError(f"--{flag} takes one value, and is given {len(values)}")
        return min(values, default="")

    def listed(self, name: str) -> list[str]:
        return [part for each in self.value(name) or () for part in map(str.strip, each.split(",")) if part]

    def path(self, name: str) -> Path | None:
        return self.located(name, text) if (text := self.value(name)) else None

    def paths(self, name: str) -> list[Path]:
        return [self.located(name, text) for text in self.value(name) or ()]

    def located(self, name: str, text: str) -> Path:
        ini = self._config.inipath
        if self.flag(name) or not ini or Path(text).is_absolute():
            return Path(text)
        return Path(os.path.relpath(ini.parent / text))

    def pack(self, text: str) -> str:
        choice = PackChoice.parse(text)
        name = str(choice.name)
        return str(choice._replace(name=f"{self.located('pack', name)}/")) if "/" in name else text

    def contract(self) -> str:
        text: str = self.value("")
        if not text or text.startswith(FIXTURE):
            return text
        if (file := self.located("", text)).is_dir() or file.suffix.startswith(".py"):
            raise InputError(f"{text} is taken for the contract; put a bare --wireproof after the tests")
        return str(file)


def _key(name: str) -> str:
    return f"wireproof_{name}".rstrip("_")


def _relative(file: Path | None) -> Path | None:
    return Path(os.path.relpath(file)) if file else None


def _has_section(file: Path) -> bool:
    document = load_document(file)
    sections = document.get("commands") if isinstance(document, dict) else None
    return isinstance(sections, dict) and PYTEST_SECTION in sections


def _choices(given: _Given) -> dict[str, Any]:
    choices = {name: given.value(name) for name in ("strict", "soft_fail", "verbose", "min_coverage")}
    choices |= {"baseline": given.path("baseline"), "fail_on": given.listed("fail_on")}
    if written := given.flag("write_baseline"):
        choices["write_baseline"] = Path(written)
        if not given.flag("baseline"):  # that of the ini file is about to be replaced
            del choices["baseline"]
    try:
        percentage(choices["min_coverage"] or 0)
    except ValueError as error:
        raise InputError(f"--wireproof-min-coverage: {error}") from None
    return {name: choice for name, choice in choices.items() if choice}


def _report(given: _Given, text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not file:
        raise InputError("--wireproof-report takes FORMAT=FILE, such as html=wireproof.html")
    return name, given.located("report", file)
