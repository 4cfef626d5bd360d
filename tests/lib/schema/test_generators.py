"""What generators write is read as they mean it."""

import pytest

from builders import answering, entry, judge, obj

NULL = {"nullable": True}
EVENTS = {"type": "array", "items": obj(event={"const": "sailed"})}


@pytest.mark.parametrize(
    ("schema", "value", "verdict"),
    [
        ({"anyOf": [obj(["id"]), NULL]}, None, "PASS"),
        ({"anyOf": [obj(["id"]), NULL | {"description": "Nothing"}]}, {}, "FAIL"),
        ({"oneOf": [obj(["id"]), NULL]}, {"id": 1}, "PASS"),
        (NULL, {}, "PASS"),
        ({"format": "uuid4"}, "00000000-0000-4000-8000-000000000000", "PASS"),
        ({"format": "uuid7"}, "seven", "FAIL"),
    ],
)
def test_null_branches_and_versioned_uuids(schema, value, verdict):
    assert judge(answering(obj(a=schema)), entry("/a", answer={"a": value})).verdict == verdict


@pytest.mark.parametrize(
    ("version", "name", "verdict"),
    [("3.2.0", "sailed", "PASS"), ("3.2.0", "sank", "FAIL"), ("3.1.0", "sank", "INDETERMINATE")],
)
def test_an_array_describes_the_events_of_a_stream_since_3_2(version, name, verdict):
    call = entry(
        "/a", answer=f"event: {name}\ndata: 1\n\n", answer_headers={"content-type": "text/event-stream"}
    )
    assert judge(answering(EVENTS, version, "text/event-stream"), call).verdict == verdict
