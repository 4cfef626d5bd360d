import pytest

from builders import har
from wireproof_plugins.builtin.breaking.run import breaking_rulebook, judge_change
from wireproof_plugins.lib.openapi.sources import ContractSource


@pytest.fixture
def breaking(engine, saved):
    def judge(old, new, *entries, **options):
        traffic = [saved("traffic.har", har(*entries))] if entries else []
        sources = ContractSource.of(saved("old.json", old)), ContractSource.of(saved("new.json", new))
        return judge_change(engine, breaking_rulebook(engine), *sources, traffic, **{"jobs": 1} | options)

    return judge
