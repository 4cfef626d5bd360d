"""Each client's calls are seen once, whole, and without a change to what the test sees."""

import pytest

from wireproof_plugins.api import is_ordinary

OF_FLASK = "httpx", "wsgi", "flask", "requests", "aiohttp"
CLIENTS = "httpx", "wsgi", "asgi", "fastapi", "flask", "django", "django_async", "drf", "requests", "aiohttp"


@pytest.fixture(scope="module")
def suite(shared_suite):
    flags = "--wireproof=openapi.yaml", "--wireproof-har=t.har", "--wireproof-report=json=r.json"
    assert shared_suite.run("clients.py", *flags, afresh=True) == 1, shared_suite.output
    return shared_suite


def calls_of(suite, test):
    return [
        entry for entry in suite.read("t.har")["log"]["entries"] if entry["_test"] == f"clients.py::{test}"
    ]


def test_exactly_the_tests_that_met_drift_fail_with_their_finding(suite):
    expected = {f"test_bad_response[{client}]": "RS-005" for client in CLIENTS}
    expected |= {f"test_bad_request[{client}]": "RQ-003" for client in CLIENTS}
    expected["test_overridden[database]"] = expected["test_an_override_that_the_route_does_not_use"] = (
        "RQ-007"
    )
    assert {test: problem.split()[1] for test, problem in suite.problems.items()} == expected, suite.output
    assert "openapi.yaml:14" in suite.problems["test_bad_response[flask]"]
    assert "traceback" not in suite.output
    assert "secret" not in "".join(suite.problems.values()) + str(suite.read("r.json"))


@pytest.mark.parametrize("client", CLIENTS)
def test_each_hop_is_recorded_once_with_its_bodies(suite, client):
    # A case whose name is no known word prints as its number.
    calls = calls_of(
        suite, f"test_sound[{client if is_ordinary(client) else f'#{CLIENTS.index(client) + 1}'}]"
    )
    seen = [(call["request"]["url"].partition("/v1")[2], call["response"]["status"]) for call in calls]
    assert seen == [("/old", 302), ("/items/1", 200), ("/stream", 200), ("/items/1", 200)]
    assert calls[2]["response"]["content"]["text"] == '{"price": 9}'
    assert calls[3]["request"]["postData"]["text"] == '{"price": 1}'
    if client in OF_FLASK:
        assert [line["name"].lower() for line in calls[1]["response"]["headers"]].count("set-cookie") == 2


def test_only_a_stream_that_was_left_unread_is_undecided(suite):
    report = suite.read("r.json")
    tests = {seen["test"] for doubt in report["unverified"] for seen in doubt["evidence"]}
    assert tests == {"clients.py::test_streams_and_cookies_look_as_ever"}
    assert report["coverage"]["complete"]


def test_bypassed_authentication_is_excused_and_counted(suite):
    assert suite.read("r.json")["coverage"]["excused"] == {"RQ-007": 2}
    assert "Not counted, because a test excuses it: RQ-007 in 2 calls." in suite.output


def test_what_is_no_call_or_no_call_to_the_api(suite):
    assert len(calls_of(suite, "test_one_client_on_another")) == 1
    assert len(calls_of(suite, "test_a_send_that_was_saved_before_the_plugin_started")) == 1
    assert calls_of(suite, "test_no_connection_is_no_call") == []
    assert suite.read("r.json")["coverage"]["exchanges"]["ignored"] == 1


def test_a_client_that_cannot_be_recorded_works_on_and_leaves_a_gap(tmp_path, suite, forker):
    suite = type(suite)(tmp_path, forker)
    suite.write(
        "test_a.py",
        """
        from unittest.mock import MagicMock
        import requests

        def test_mocked():
            session, response = requests.Session(), MagicMock(status_code=None, is_redirect=False, history=[])
            session.mount("https://", MagicMock(**{"send.return_value": response}))
            assert session.get("https://shop.example/v1/items/1") is response
            get("/items/1")
        """,
    )
    assert suite.run("--wireproof=openapi.yaml") == 0, suite.output
    assert "a call that can be recorded" in suite.output and "cannot PASS" in suite.output


def test_falcon_middleware_and_the_mocks_of_aiohttp(tmp_path, suite, forker):
    suite = type(suite)(tmp_path, forker)
    assert suite.run("other_clients.py", "-k", "sound") == 0, suite.output
    assert suite.run("other_clients.py", "--wireproof=openapi.yaml", "--wireproof-report=json=r.json") == 1
    expected = {f"test_bad_response[{client}]": "RS-005" for client in range(8)}
    expected |= {f"test_bad_request[{client}]": "RQ-003" for client in range(8)}
    assert {test: problem.split()[1] for test, problem in suite.problems.items()} == expected, suite.output
    report = suite.read("r.json")
    # Each client makes four calls, and VCR.py first records each of its own and then plays it.
    assert report["coverage"]["exchanges"] == {"total": 36, "judged": 36, "ignored": 0, "malformed": 0}
    assert (report["coverage"]["complete"], report["unverified"]) == (True, []), suite.output


def test_an_answer_is_marked_with_what_stood_in_for_the_server(tmp_path, suite, forker):
    suite = type(suite)(tmp_path, forker)
    suite.write(
        "test_a.py",
        """
        import threading
        import httpx, requests, vcr
        from shop_app import app
        from werkzeug.serving import make_server

        def test_calls(tmp_path):
            server = make_server("127.0.0.1", 0, app)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}/v1/items/1"
            for client in httpx, requests:
                client.get(address)
                for _ in "recorded", "played":
                    with vcr.use_cassette(tmp_path / f"{client.__name__}.yaml"):
                        client.get(address)
            mock = httpx.MockTransport(lambda request: httpx.Response(200, json={"price": 1}))
            httpx.Client(transport=mock).get(address)
        """,
    )
    suite.run("test_a.py", "--wireproof=openapi.yaml", "--wireproof-har=t.har")
    marks = [entry.get("_standIn") for entry in suite.read("t.har")["log"]["entries"]]
    assert marks[0::3] == [None, None, "mock"], suite.output
    assert marks[2::3] == ["cassette", "cassette"]
