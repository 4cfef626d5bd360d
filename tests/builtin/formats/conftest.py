import json

import pytest

from shop import BAD_LIST, BAD_PRICE, DROPPED, EXTRA, GOOD, GOOD_LIST, HOSTILE, ONE, SECRET, Shop, answer
from wireproof import Report, View


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """A shop and its JSON report, with findings that are new, accepted, stale, warned and unverified."""
    shop = Shop(tmp_path_factory.mktemp("mixed"))
    shop.accept([BAD_PRICE, BAD_LIST], reason="until v2")
    secret = answer(f"{ONE}?token={SECRET}", {"title": SECRET, "price": SECRET}, headers=[("Cookie", SECRET)])
    entries = [secret, GOOD_LIST, EXTRA, DROPPED]
    return shop, shop.report(entries, "--baseline", "known.json", "--min-coverage", "60")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A shop and its JSON report, with markup in every name that a contract or a baseline can supply."""
    shop = Shop(tmp_path_factory.mktemp("hostile"))
    schema = {"required": [HOSTILE], "properties": {"title": {"enum": [HOSTILE]}}}
    get = {
        "parameters": [{"name": HOSTILE, "in": "query", "required": True}],
        "responses": {"200": {"content": {"application/json": {"schema": schema}}}, HOSTILE: {}},
    }
    paths = {
        f"/books/{{{HOSTILE.replace('/', '').replace('=', ' ')}}}": {"get": get},
        f"/{HOSTILE}": {"get": get},
    }
    contract = {"openapi": "3.1.0", "servers": [{"url": "/v1"}], "paths": paths}
    shop.write("openapi.yaml", json.dumps(contract, indent=2))
    kept, *_ = shop.accept([GOOD], reason=HOSTILE)
    stale = kept | dict.fromkeys(("id", "operation", "expected"), HOSTILE)
    shop.write("known.json", {"format": "wireproof.baseline/1", "accepted": [kept, stale]})
    return shop, shop.report([GOOD], "--baseline", "known.json")


@pytest.fixture
def render(engine, monkeypatch):
    def in_its_folder(name, shop, document):
        monkeypatch.chdir(shop.folder)
        return engine.formats[name](Report.from_json(document), View())

    return in_its_folder
