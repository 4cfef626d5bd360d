import json

from wireproof_plugins.lib.http.streaming import EVENT_STREAM, EventReader, splitter_of


def test_each_chunk_gives_the_events_that_it_completes():
    reader = EventReader()
    chunks = [b"data: a\r", b"", b"\ndata: \xc3", b"\xa9\r\n\r", b"\ndata: b\n\ndata: c\n\ndata: cut"]
    completed = [[event.data for event in reader.feed(chunk)] for chunk in chunks]
    assert completed == [[], [], [], [["a", "é"]], [["b"], ["c"]]]
    assert reader.unclosed


def test_an_item_has_only_the_fields_that_were_sent_with_its_data():
    body = (
        b"id: 1\n\nevent: ping\n\n: note\ndata: a\nretry: x\n\nevent: e\nid: 2\nretry: 5\ndata\ndata: b\n\n"
    )
    items = [json.loads(item) for item in splitter_of(EVENT_STREAM)(body)]
    assert items == [{"data": "a"}, {"event": "e", "id": "2", "retry": 5, "data": "\nb"}]
