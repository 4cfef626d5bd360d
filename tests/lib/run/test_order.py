"""Calls may be grouped by their operations, and nothing shows it."""

import json
from random import Random

import pytest

from builders import ENGINE, contract, entry, har, operation
from wireproof import Rulebook
from wireproof_plugins.api import Observer, open_captures
from wireproof_plugins.lib.run import state
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup


@pytest.mark.parametrize(("any_order", "expected"), [(False, "/b /a /b"), (True, "/b /b /a")])
def test_an_observer_sees_the_order_of_the_input_unless_it_needs_none(tmp_path, any_order, expected):
    paths = []

    class Paths(Observer):
        takes_any_order = any_order

        def observe(self, exchange, position):
            paths.append(exchange.path)
            return ()

    files = tmp_path / "openapi.json", tmp_path / "traffic.har"
    files[0].write_text(json.dumps(contract({"/a": {"get": operation()}, "/b": {"get": operation()}})))
    files[1].write_text(json.dumps(har(entry("/b"), entry("/a"), entry("/b"))))
    run = LiveRun(Setup(Inputs.of(ENGINE, files[0], packs=Rulebook([])), observers=[Paths]))
    run.read(open_captures(ENGINE, files[1:]))
    assert " ".join(paths) == expected


def test_a_webhook_of_one_of_several_apis_keeps_its_place_in_that_order(tmp_path):
    paths = []

    class Paths(Observer):
        def observe(self, exchange, position):
            paths.append(exchange.path)
            return ()

    shop = contract({"/a": {"get": operation()}}, "3.1.0", webhooks={"sold": {"post": operation()}})
    bank = contract({"/b": {"get": operation()}}, servers=[{"url": "https://bank.test"}])
    calls = har(entry("/a"), entry("https://client.test/inbox", "POST"), entry("/a"))
    for name, content in {"shop.json": shop, "bank.json": bank, "traffic.har": calls}.items():
        (tmp_path / name).write_text(json.dumps(content))
    apis = [
        Api(tmp_path / "shop.json", webhooks=["https://client.test/inbox"], name="shop"),
        Api(tmp_path / "bank.json", name="bank"),
    ]
    run = LiveRun(Setup(Inputs.of(ENGINE, apis, packs=Rulebook([])), observers=[Paths]))
    run.read(open_captures(ENGINE, [tmp_path / "traffic.har"]))
    assert paths == ["/a", "/inbox", "/a"]


@pytest.mark.parametrize("servers", [[], [{"url": "https://api.test"}]])
def test_a_batch_gives_the_report_that_its_calls_give_one_by_one(tmp_path, servers):
    random = Random(0)
    name = {"name": "name", "in": "path", "required": True, "schema": {"type": "string", "maxLength": 6}}
    paths = {"/{name}": {"get": operation(), "parameters": [name]}, "/a/b": {"get": operation()}}
    calls = [
        entry(
            random.choice(["https://api.test", "https://other.test"])
            + random.choice(["/health", "/health", "/book", "/too-long", "/a/b", "/a/c"]),
            status=random.choice([200, 200, 500, 0]),
        )
        | random.choice([{}, {}, {}, {"_test": "test_a"}, {"_standIn": "mock"}, {"_excused": ["RS-003"]}])
        for _ in range(1_000)
    ]
    calls += [entry("https://third.test/health")] * 3
    files = tmp_path / "openapi.json", tmp_path / "traffic.har"
    files[0].write_text(json.dumps(contract(paths, servers=servers)))
    files[1].write_text(json.dumps(har(*calls)))
    together, apart = (LiveRun(Setup(Inputs.of(ENGINE, files[0]))) for _ in range(2))
    together.read(pieces := open_captures(ENGINE, files[1:]))
    for record in pieces[0].records():
        apart.feed(record, pieces[0].source)
    assert together.report() == apart.report()
    assert max(found.count for found in together.report().findings) > 20


def test_calls_in_any_order_find_their_test_in_little_memory():
    random, names = Random(0), state.NamedSpans()
    tested = [position for position in range(20_000) if position % 1_000]
    for start in range(0, len(tested), 100):
        for position in random.sample(batch := tested[start : start + 100], len(batch)):
            names.add(position, f"test_{position // 700}")
    expected = [f"test_{position // 700}" if position % 1_000 else "" for position in range(20_000)]
    assert list(map(names.finder(), range(20_000))) == expected
    assert len(names._spans) < 200
