"""Which names from traffic print, and what masking does to findings."""

import json
import pickle
import random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import pytest

from builders import answering, contract, entry, har, judge, obj, operation
from support import run
from wireproof import in_full
from wireproof.outcomes import stable_id
from wireproof_plugins.lib.base.names import (
    is_ordinary,
    printable_media_type,
    printable_name,
    printable_token,
)
from wireproof_plugins.lib.base.vocabulary import looks_generated

NAMES = """md5 content-md5 x-amz-date x-amz-id-2 ec2 s3Key i18n 2fa v1 v1beta1 sha256sum x509 oauth2_scope
utf-8 ipv4Address address_line_1 items[0] filter[a][b] sortById userIDs isOnAir xAxis XMLHttpRequest
@type @odata.context $ref jwks.json x-b3-traceid PROPFIND M-SEARCH"""
WORDS = "jane.doe hunter2 correct-horse-battery-staple Summer24 acme-holdings robert gr\u00f6\u00dfe"
GENERATED = """42 12:pause order-17 dfb865 deadbeef
550e8400-e29b-41d4-a716-446655440000 ann@example.com 10.0.0.1 x7Kq9Zp
eyJhbGciOiJIUzI1NiJ9 dXNlcjpwYXNz key_pghyyqalGniGTkifSrYlzmJ3 +15550100 2026-01-01"""
MEDIA_TYPES = """application/vnd.ms-excel video/mp4 video/3gpp2 application/x-amz-json-1.1 */* message/rfc822
application/vnd.github.v3+json application/x-7z-compressed application/x-www-form-urlencoded font/woff2
application/vnd.openxmlformats-officedocument.spreadsheetml.sheet application/jwk-set+json image/svg+xml
application/xhtml+xml application/x-ndjson application/grpc-web+proto application/graphql-response+json
application/x-msgpack application/pkcs7-mime"""
INTEGER = {"type": "integer"}
OPEN, CLOSED = answering(obj(id=INTEGER)), answering(obj(id=INTEGER) | {"additionalProperties": False})


def test_common_names_print():
    assert [name for name in NAMES.split() if not is_ordinary(name)] == []
    assert [name for name in MEDIA_TYPES.split() if str(printable_media_type(name)) != name] == []


def test_unknown_words_and_generated_text_do_not():
    assert list(filter(is_ordinary, f"{WORDS} {GENERATED}".split())) == []
    assert list(filter(looks_generated, f"{WORDS} {GENERATED}".split())) == GENERATED.split()
    assert str(printable_media_type("application/vnd.acme+json")) == "application/vnd.*+json"


@pytest.mark.parametrize(
    "alphabet",
    [ascii_letters + digits, ascii_letters, ascii_uppercase + "234567", ascii_lowercase, digits + "abcdef"],
)
def test_random_tokens_do_not_print(alphabet):
    chance = random.Random(0)
    assert not any(is_ordinary("".join(chance.choices(alphabet, k=16))) for _ in range(3000))


def test_masked_text_shows_its_name_in_no_ordinary_use():
    text = "/" + printable_name("hunter2") + "/x"
    shown = str(text), repr(text), f"{text}", "".join([text]), json.dumps(text), text.lower(), text.upper()
    assert not any("hunter2" in str(spelling).lower() for spelling in shown)
    assert in_full(pickle.loads(pickle.dumps(text))) == "/hunter2/x"
    assert len({printable_token("x-hunter2"), printable_token("x-hunter3"), "*"}) == 3


PLACES = {
    "a path": (OPEN, lambda name: entry(f"/{name}")),
    "a query key": (OPEN, lambda name: entry(f"/a?{name}=1", answer={})),
    "an open object": (OPEN, lambda name: entry(answer={name: 1})),
    "a closed object": (CLOSED, lambda name: entry(answer={name: 1})),
    "a method": (OPEN, lambda name: entry(method=name.upper())),
    "a media type": (OPEN, lambda name: entry(answer="x", answer_headers={"content-type": f"text/{name}"})),
}


def drifts(document, *entries, **options):
    return [found for found in judge(document, *entries, **options).findings if found.rule != "RS-001"]


@pytest.mark.parametrize("place", PLACES)
def test_two_masked_names_are_two_findings_whose_ids_no_vocabulary_changes(place):
    document, call = PLACES[place]
    entries = call("zorblat"), call("quuxify")
    masked, shown = drifts(document, *entries), drifts(document, *entries, show_names=True)
    by_contract = drifts(document | {"info": {"title": "Zorblat"}}, *entries)
    assert len(masked) == 2
    assert {found.id for found in masked} == {found.id for found in shown} == {f.id for f in by_contract}
    printed = [
        [name in repr(run).lower() for name in ("zorblat", "quuxify")] for run in (masked, by_contract, shown)
    ]
    assert printed == [[False, False], [True, False], [True, True]]


@pytest.mark.parametrize("url", ["/invites/{}", "/tenants/{}/export", "/a?{}"])
def test_values_in_one_place_are_one_finding_that_no_flag_prints(url):
    entries = [entry(url.format(value), answer={}) for value in ("hunter2", "jane.doe", "1041")]
    [found] = drifts(OPEN, *entries, show_names=True)
    assert found.count == 3
    assert not any(value in repr(found) for value in ("hunter2", "jane.doe", "1041"))


@pytest.mark.parametrize("url", ["/orders/{}", "/a?{}"])
def test_known_words_where_a_value_stands_are_masked_and_kept_apart(url):
    found = drifts(OPEN, *(entry(url.format(word), answer={}) for word in ("forecast", "secret")))
    assert len(found) == 2
    assert "forecast" not in repr(found)


def test_the_keys_of_an_undescribed_map_do_not_print():
    found = drifts(OPEN, entry(answer=dict.fromkeys(["robert", "hunter2", "marketing"], 1)))
    assert [finding.observed for finding in found] == ["a number at /*"] * 3


def test_a_route_that_the_contract_spells_prints_after_a_collection():
    [found] = drifts(contract({"/reports/daily": {"get": operation()}}), entry("/reports/daily/totals"))
    assert found.operation == "GET /reports/daily/totals"


@pytest.mark.parametrize(
    ("url", "released"),
    [
        ("/hunter2", "/hunter2"),
        ("/invites/hunter2", "/invites/hunter2"),
        ("/sqlDbId", "/{id}"),
        ("/users/bob/repos", "/users/{name}/..."),
    ],
)
def test_a_baseline_of_an_earlier_release_still_accepts_its_finding(url, released):
    parameters = [{"name": "name", "in": "path", "schema": {"type": "string"}}]
    [found] = drifts(contract({"/users/{name}": {"get": operation(parameters=parameters)}}), entry(url))
    check = stable_id("RQ-001", f"GET {released}")
    assert stable_id("RQ-001", check, "broken", "0") in (found.id, *found.former_ids)


def test_rules_judge_a_masked_name_as_it_was_sent(tmp_path):
    (tmp_path / "pack.yaml").write_text(
        "{name: style, version: '1', description: x, baselines: {default: {pipeline: traffic, file: b.yaml}}}"
    )
    (tmp_path / "b.yaml").write_text("{}")
    (tmp_path / "style.rules").write_text(
        """rule ST-001 low must on request "Snake case"
          spec "ours"
          when query != none
          require no key in query if not matches(key.name, "[a-z_]+") or key.name == "quuxify"
          expected "snake case"
          observed "{lower(key.name)} {split(key.name, '_')}"
          cause key.name
          fix "Rename it"
          fault set a = 1"""
    )
    found = drifts(OPEN, entry("/a?zorb_lat=1&zorbLat=1&quuxify=1"), packs=[tmp_path])
    assert [finding.observed for finding in found] == ["* *"] * 2


def test_the_report_says_how_to_see_masked_names(tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(OPEN))
    (tmp_path / "t.har").write_text(json.dumps(har(entry("/zorblat"))))
    masked, shown = (
        run("drift", "c.json", "t.har", *flag, cwd=tmp_path).stdout for flag in ([], ["--show-names"])
    )
    assert "GET /*" in masked and "masked in 1 finding. --show-names" in masked
    assert "GET /zorblat" in shown and "--show-names" not in shown
