"""`learn` and `fix` write an unknown word only on evidence that it is a name, or when the user allows it."""

import json

import pytest

from builders import answering, entry, judge
from fixes import fixed, left, value
from learners import FORM, draft, learned

VALUES = ["marlow", "isolde.quill", "okapi-holdings", "Quentin77", "wombat_staple", "MarlowQuill"]
PLACES = {
    "after a collection": lambda text: entry(f"/invites/{text}/export", answer={"id": 1}),
    "after a word": lambda text: entry(f"/profile/{text}", answer={"id": 1}),
    "after an id": lambda text: entry(f"/teams/7/{text}", answer={"id": 1}),
    "first": lambda text: entry(f"/{text}/settings", answer={"id": 1}),
    "after a sign": lambda text: entry(f"/home/~{text}", answer={"id": 1}),
    "a verb": lambda text: entry(f"/jobs/7:{text}", "POST"),
    "a bare query": lambda text: entry(f"/a?{text}"),
    "a query key": lambda text: entry(f"/a?{text}=1&filter[{text}]=2"),
    "a header": lambda text: entry("/new", headers={f"x-{text}": "1"}, answer_headers={f"x-{text}": "1"}),
    "a credential": lambda text: entry("/new", headers={f"x-{text}-token": "1"}),
    "a cookie": lambda text: entry("/new", headers={"cookie": f"session-{text}=1"}),
    "a field": lambda text: entry("/new", "POST", sent=f"id=1&{text}=2", headers={"content-type": FORM}),
    "a key": lambda text: entry(answer={"id": 1, "name": "a b", text: {"id": 2}}),
    "a nested key": lambda text: entry(answer={"quota": {"total": 1, "used": 2, text: 3}}),
    "a media type": lambda text: entry(
        answer={}, answer_headers={"content-type": f"application/vnd.{text}+json"}
    ),
    "an echo": lambda text: entry("/weather/today", answer={text: "today"}),
}
OPEN = answering({"type": "object", "properties": {"id": {"type": "integer"}}})


@pytest.mark.parametrize("place", PLACES)
def test_no_value_is_written(place):
    for texts in (VALUES[:1], VALUES):
        entries = [entry(answer={"id": 1}), *map(PLACES[place], texts)]
        contract, notes = draft(*entries)
        edited = value(fixed(OPEN, *entries, allow="types enums requests 5xx operations anonymous"))
        written = json.dumps([contract, notes, edited]).lower()
        assert [word for word in ("marlow", "quill", "okapi", "quentin", "wombat") if word in written] == []
        assert not judge(contract, *entries).failures


@pytest.mark.parametrize("key", ["marlow", "7f3a9c2e41d8"])
def test_a_key_that_is_left_out_gives_no_type_to_the_next(key):
    record = {"id": 1, "name": "a b"}
    seen = entry(answer={"owner": record | {key: 3}})
    later = entry(answer={"owner": record | {"title": "c d"}})
    for contract in (draft(seen)[0], value(fixed(OPEN, seen))):
        assert "owner" in json.dumps(contract)
        assert not judge(contract, seen, later).failures


def properties(contract):
    (item,) = contract["paths"].values()
    return set(item["get"]["responses"]["200"]["content"]["application/json"]["schema"].get("properties", ()))


@pytest.mark.parametrize(
    "answers",
    [
        [{"id": number, "name": "a b", "blurb": "c d"} for number in (1, 2)],
        [{"id": 1, "user_id": 1, "first_name": "a b", "blurb_count": 3}],
    ],
    ids=["in two records", "a compound in the style of its record"],
)
def test_evidence_makes_a_property(answers):
    entries = [entry(answer=answer) for answer in answers]
    assert properties(value(fixed(OPEN, *entries))) == {"id", *answers[0]}
    assert properties(learned(*entries)) == answers[0].keys()


def test_a_property_with_no_evidence_waits_for_allow():
    call = entry(answer={"id": 1, "blurb": "a b"})
    contract, notes = draft(call)
    assert (properties(contract), "--allow names" in notes[-1]) == ({"id"}, True)
    assert left(fixed(OPEN, call)) == [("RS-008", "names")]
    assert properties(learned(call, allow="names")) == {"id", "blurb"}
    assert properties(value(fixed(OPEN, call, allow="names"))) == {"id", "blurb"}


def test_fix_takes_a_masked_name_from_the_traffic():
    media_type = "application/vnd.okapi+json"
    calls = (
        entry("/a?blurb=1", answer={"id": 1}),
        entry(answer={"id": 1}, answer_headers={"content-type": media_type}),
    )
    assert sorted(left(fixed(OPEN, *calls, allow="requests"))) == [("RQ-005", "names"), ("RS-005", "names")]
    edited = json.dumps(value(fixed(OPEN, *calls, allow="requests names")))
    assert media_type in edited
    assert "blurb" in edited


def test_fix_makes_no_variable_of_what_may_be_a_route():
    calls = entry(answer={"id": 1}), entry("/frobnicate", answer={"id": 1})
    assert left(fixed(OPEN, *calls, allow="operations")) == [("RQ-001", "names")]
    assert "/frobnicate" in value(fixed(OPEN, *calls, allow="operations names"))["paths"]


def test_a_known_word_is_a_value_where_values_stand():
    answer = dict.fromkeys(["support", *VALUES], 3)
    calls = entry("/a?support", answer=answer), entry("/teams/support", answer={"id": 1})
    assert "support" not in json.dumps(
        [learned(*calls, allow="names"), value(fixed(OPEN, *calls, allow="all"))]
    )
