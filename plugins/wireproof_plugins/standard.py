"""Offers the engine what the libraries implement for every plugin. A built-in needs this and no other."""

from wireproof import hookimpl
from wireproof_plugins.lib.contract_facts.kinds import LINT_SUBJECTS
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS

_LIB = "wireproof_plugins.lib"


@hookimpl
def wireproof_readers() -> dict[str, str]:
    return {
        "har": f"{_LIB}.traffic.readers.har:HarReader",
        "json-log": f"{_LIB}.traffic.readers.json_log:JsonLogReader",
        "cassette": f"{_LIB}.traffic.readers.cassette:CassetteReader",
        "postman": f"{_LIB}.traffic.readers.postman:PostmanReader",
    }


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {
        "coverage": f"{_LIB}.traffic.observer:CoverageFacts",
        "exchange": f"{_LIB}.exchange_facts.subject:ExchangeFacts",
        **{kind: f"{_LIB}.subjects.facts:{name}" for kind, name in CONTRACT_SUBJECTS.items()},
        **{kind: f"{_LIB}.contract_facts.subjects:{name}" for kind, name in LINT_SUBJECTS.items()},
    }


@hookimpl
def wireproof_observers() -> dict[str, str]:
    return {"exchange": f"{_LIB}.exchange_facts.observer:ExchangeObserver"}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"traffic": f"{_LIB}.run.pack_samples:judge_sample"}


@hookimpl
def wireproof_formats() -> dict[str, str]:
    return {"json": f"{_LIB}.command.output:render_json", "text": f"{_LIB}.command.text_report:render"}
