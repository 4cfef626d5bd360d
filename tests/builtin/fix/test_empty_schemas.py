"""A body that is held to nothing is named in the coverage, and `fix` drafts its schema."""

from builders import JSON, accepting, answering, entry, judge, obj
from fixes import fixed, value

BOOK = {"id": 1, "title": "Dune"}
DRAFTED = obj(id={"type": "integer"}, title={"type": "string"})


def test_coverage_names_what_was_barely_checked():
    assert judge(answering({}), entry("/a", answer=BOOK)).coverage["unconstrained"] == ["GET /a"]
    refused = judge(answering({}), entry("/a", status=401)).coverage
    assert (refused["only_refused"], refused.get("unconstrained")) == (["GET /a"], None)
    checked = judge(answering(DRAFTED), entry("/a", status=401), entry("/a", answer=BOOK)).coverage
    assert checked.keys().isdisjoint({"only_refused", "unconstrained"})


def test_a_response_is_drafted_only_if_allowed():
    document, call = answering({"title": "Book"}), entry("/a", answer=BOOK)
    assert not fixed(document, call).kept
    content = value(fixed(document, call, allow="schemas"))["paths"]["/a"]["get"]["responses"]["200"][
        "content"
    ]
    assert content[JSON]["schema"] == {"title": "Book"} | DRAFTED


def test_a_request_is_drafted_from_the_calls_that_were_served():
    calls = entry("/a", method="POST", sent=BOOK), entry("/a", method="POST", sent=[], status=422)
    body = value(fixed(accepting({}), *calls, allow="schemas"))["paths"]["/a"]["post"]["requestBody"]
    assert body["content"][JSON]["schema"] == DRAFTED
