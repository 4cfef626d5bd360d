"""`show` marks the offending value, folds the rest, and lets no credential out."""

import json
from base64 import b64encode
from urllib.parse import quote

import pytest

from builders import ENGINE, accepting, answering, contract, entry, har, obj, operation, ref
from support import run
from wireproof import InputError

SECRET = "s3cr3t-Zq81"
FORM = {"content-type": "application/x-www-form-urlencoded"}
OPEN = contract({"/a": {"get": operation(), "post": operation()}})


def findings(command, *inputs, name="drift"):
    return json.loads(command(name, *inputs, "--json").stdout)["findings"]


def shown(command, document, *entries, rule=None, flags=()):
    inputs = command.given(document, *entries)
    ids = [outcome["id"] for outcome in findings(command, *inputs) if outcome["rule"] == rule] if rule else []
    return command("show", *inputs, *(("--id", ids[0]) if rule else ("--entry", 0)), *flags).stdout


def marked(text):
    return [line[1:].partition("  <- ")[0].strip() for line in text.splitlines() if line.startswith(">")]


def taking(location, name="n", path="/a", **fields):
    parameter = {"name": name, "in": location, "schema": {"type": "integer"}, **fields}
    return contract({path: {"get": operation(parameters=[parameter])}})


EMAILS = answering({"type": "array", "items": obj(["to"], to={"type": "string", "format": "email"})})
WITH_HEADER = contract({"/a": {"get": {"responses": {"200": {"headers": {"X-Left": {"required": True}}}}}}})


@pytest.mark.parametrize(
    ("document", "exchange", "rule", "lines"),
    [
        (taking("query"), entry("/a?m=1&n=abc"), "RQ-013", ["query n = abc"]),
        (taking("query"), entry("/a?m=1&n=2"), "RQ-005", ["query m = 1"]),
        (taking("query", required=True), entry(), "RQ-002", ["query n = (absent)"]),
        (taking("header", "X-N"), entry(headers={"X-N": "abc"}), "RQ-003", ["x-n: abc"]),
        (taking("cookie"), entry(headers={"cookie": "n=abc"}), "RQ-003", ["cookie: n=(masked)"]),
        (taking("path", path="/a/{n}"), entry("/a/abc"), "RQ-003", ["path n = abc"]),
        (OPEN, entry(method="PUT"), "RQ-004", ["PUT https://api.test/a"]),
        (OPEN, entry(status=418), "RS-003", ["status 418"]),
        (WITH_HEADER, entry(), "RS-002", ["x-left: (absent)"]),
        (EMAILS, entry(), "RS-005", ["(no body)"]),
        (EMAILS, entry(answer="x", answer_headers={"content-type": "a/b"}), "RS-005", ["content-type: a/b"]),
        (EMAILS, entry(answer="[{"), "RS-005", ["[{"]),
        (EMAILS, entry(answer=[{"to": "a@b.example"}, {"to": "nobody"}]), "RS-005", ['"to": "nobody"']),
        (EMAILS, entry(answer=[{"to": "a@b.example"}, {}]), "RS-005", ['"to": (absent)']),
        (EMAILS, entry(answer=[{"to": "a@b.example", "cc": 1.50}]), "RS-008", ['"cc": 1.5']),
        (
            accepting(obj(n={"type": "integer"}), media=FORM["content-type"]),
            entry(method="POST", sent="m=1&n=abc", headers=FORM),
            "RQ-003",
            ["field n = abc"],
        ),
    ],
)
def test_it_marks_the_offending_part_and_no_other(command, document, exchange, rule, lines):
    assert marked(shown(command, document, exchange, rule=rule)) == lines


def test_a_long_body_is_folded_around_the_mark(command):
    body = [{"to": "a@b.example"}] * 500 + [{"to": "nobody"}] * 10
    text = shown(command, EMAILS, entry(answer=body), rule="RS-005")
    assert len(text.splitlines()) < 40
    assert "... 500 items" in text
    assert "(and in 7 more places)" in text
    assert len(marked(shown(command, EMAILS, entry(answer=body), rule="RS-005", flags=["-v"]))) == 10


def test_a_cause_an_entry_and_both(command):
    both = {path: answering(ref("Book"))["paths"]["/a"] for path in ("/a", "/b")}
    document = contract(both, components={"schemas": {"Book": obj(price={"type": "number"})}})
    entries = [entry(answer={"price": 1}), *(entry("/b", answer={"price": f"n{n}"}) for n in range(1, 31))]
    inputs = command.given(document, *entries, entry(answer={"price": "last"}))
    [cause] = {outcome["cause"] for outcome in findings(command, *inputs)}
    assert marked(command("show", *inputs, "--id", cause).stdout) == ['"price": "n1"']
    # A report lists only the first 20 entries of a finding.
    assert marked(command("show", *inputs, "--id", cause, "--entry", 30).stdout) == ['"price": "n30"']
    assert marked(command("show", *inputs, "--entry", 31).stdout) == ['"price": "last"']
    assert command("show", *inputs, "--entry", 0).stdout.startswith("No finding")
    for flags, problem in [
        (("--id", cause, "--entry", 0), "entry 0 does not show"),
        (("--entry", 32), "has 32 entries"),
        (("--id", "RS-005-000000000000"), "was not found"),
        (("--id", "RS-005"), "is a rule"),
        (("--id", "ZZ-001-000000000000"), "no installed rule"),
    ]:
        with pytest.raises(InputError, match=problem):
            command("show", *inputs, *flags)


def test_what_audit_found_needs_no_contract_and_minds_none(command):
    inputs = command.given(
        taking("path", path="/a/{n}"), entry("/a/1", answer_headers={"cache-control": "max-age=1h"})
    )
    found, *_ = findings(command, inputs[1], name="audit")
    for given in (inputs, inputs[1:]):
        assert "cache-control: max-age=1h" in command("show", *given, "--id", found["id"]).stdout


def test_a_finding_with_no_exchange_says_so(command):
    document = contract({"/a": {"get": {"responses": {"200": {}, "404": {}}}}})
    assert "No single exchange" in shown(command, document, entry(), rule="RS-001")


def test_stdin_is_read_once(tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(taking("query")))
    result = run(
        "show", "openapi.json", "-", "--entry", 0, stdin=json.dumps(har(entry("/a?n=abc"))), cwd=tmp_path
    )
    assert (result.returncode, marked(result.stdout)) == (0, ["query n = abc"])


def post(sent, media="application/json"):
    return entry(method="POST", sent=sent, headers={"content-type": media})


MULTIPART = f'--b\r\nContent-Disposition: form-data; name="passphrase"\r\n\r\n{SECRET}\r\n'
BASIC = "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()


@pytest.mark.parametrize(
    "exchange",
    [
        *(entry(headers={name: SECRET}) for name in ("Authorization", "X-Api-Key", "X-CSRFToken", "Cookie")),
        entry(headers={"Proxy-Authorization": f"Custom {SECRET}"}),
        entry(headers={"Authentication": SECRET}),
        entry(headers={"Sec-WebSocket-Protocol": f"chat, {SECRET}"}),
        entry(answer_headers={"Set-Cookie": f"a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT, id={SECRET}"}),
        *(post({name: SECRET}) for name in ("signingkey", "oauth", "creds")),
        entry(headers={"Cookie": f"a=1; b={SECRET}"}),
        entry(headers={"Cookie": f"{SECRET}=="}),
        entry(headers={"Referer": f"https://app.test/?access_token={SECRET}&x=1"}),
        entry(headers={":path": f"/a?sig={SECRET}"}),
        entry(headers={"Authorization": BASIC}, answer={"echo": SECRET}),
        entry(headers={"Authorization": f"Bearer {SECRET}"}, answer=f"<p>{SECRET} has expired</p>"),
        entry(answer_headers={"Set-Cookie": f"id={SECRET}; Path=/"}),
        entry(answer_headers={"Location": f"https://app.test/back#id_token={SECRET}"}),
        entry(answer_headers={"Location": f"https://ann:{SECRET}@app.test/"}),
        entry(answer_headers={"Location": "/in?next=" + quote(f"/back?code={SECRET}", safe="")}),
        entry(f"https://ann:{SECRET}@api.test/a"),
        entry(f"/invites/{SECRET}0f3a9c1e5b2d"),
        entry(f"/a;jsessionid={SECRET}"),
        *(entry(f"/a?{key}={SECRET}") for key in ("key", "code", "user%5Bpassword%5D", "X-Amz-Signature")),
        entry(f"/a?{SECRET}x9"),
        post(f"client_secret={SECRET}", FORM["content-type"]),
        post(MULTIPART + "--b--\r\n", "multipart/form-data; boundary=b"),
        post(MULTIPART, "multipart/form-data; boundary=b"),
        post({"user": {"newPassword": SECRET}}),
        post({"credentials": {"a": [SECRET]}}),
        post({"grant_type": "authorization_code", "code": SECRET}),
        post([{"name": "DB_PASSWORD", "value": SECRET}]),
        post({"data": json.dumps({"token": SECRET})}),
        post({"clone": f"ssh://git:{SECRET}@host/repo"}),
        post({"note": f"eyJhbGciOiJIUzI1NiJ9.e30.{SECRET}"}),
        post({"pem": f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----"}),
        post(f'{{"a": 1, "password": "{SECRET}'),
        post(f'{{"secrets": [\n"{SECRET}",'),
        post(f"<a><ns:Password Type='text'>{SECRET}</ns:Password></a>", "text/xml"),
        post(f"<a password='{SECRET}'/>", "text/xml"),
        post(f'<input value="{SECRET}" name="_csrf">', "text/html"),
        post(f"db:\n  password: {SECRET}\n", "application/yaml"),
    ],
)
def test_no_credential_is_shown(command, exchange):
    text = shown(command, OPEN, exchange, flags=["-v"])
    assert "Entry 0" in text
    assert SECRET not in text
    assert BASIC not in text


HEX = "9f86d081884c7d659a2feaa0c55ad015"
UUID = "3f2b8c1e-7d4a-4e9b-a1c6-5d8e2f7b9a04"
HOOK = "https://hooks.chat.test/services/T0A1B2C3D/B4E5F6G7H/"
LINKS = contract({path: {"get": operation()} for path in ("/reset/{id}", "/a/{id}", "/b/{id}.json")})


@pytest.mark.parametrize(
    ("secret", "exchange"),
    [
        *((HEX, entry(path)) for path in (f"/reset/{HEX}", f"/a/{HEX}", f"/b/{HEX}.json", f"/a?t={HEX}")),
        (UUID, entry(f"/reset/{UUID}")),
        ("x7Kq9Zp", entry("/reset/x7Kq9Zp")),
        ("correct-horse-battery", entry("/b/correct-horse-battery.json")),
        ("x7Kq9Zp", entry(HOOK + "x7Kq9Zp")),
        ("x7Kq9Zp", post({"url": HOOK + "x7Kq9Zp"})),
        ("x7Kq9Zp", post('{"url": "' + HOOK.replace("/", "\\/") + "x7Kq9Zp")),
        ("x7Kq9Zp", entry(answer_headers={"location": "/invites/x7Kq9Zp"})),
        (UUID, post({"text": f"Post to https://chat.test/bot/v2/hook/{UUID} today"})),
        ("Qm9vXzR0aGVyLXNl-Y3JldA", post({"state": "Qm9vXzR0aGVyLXNl-Y3JldA"})),
        ("K7MDENG", post({"blob": "q8JalrXUt/K7MDENG/bPxRfi+CY3dpLw0/Zk5Tn=="})),
        *((str(code), post({"code": code})) for code in ("x7Kq9Zp", "482913", 482913)),
        ("482913", post('{"code": "482913", "a')),
        ("482913", post("<a><code>482913</code></a>", "text/xml")),
        *(
            (str(card), post({"number": card}))
            for card in (4111111111111111, "4111 1111 1111 1111", "3782-822463-10005")
        ),
        ("5555555555554444", post("n=5555555555554444", FORM["content-type"])),
        (SECRET, entry(headers={"authorization": f"Bearer {SECRET}", "cookie": f"a={SECRET}"})),
    ],
)
def test_a_secret_with_an_ordinary_name_prints_only_on_request(command, secret, exchange):
    assert secret not in shown(command, LINKS, exchange, entry("/a/1"), flags=["-v"])
    unmasked = shown(command, LINKS, exchange, entry("/a/1"), flags=["--unmask"])
    assert (secret in unmasked, "(masked)" in unmasked) == (True, False)


@pytest.mark.parametrize(("sent", "line"), [("Bearer ", "Bearer (empty)"), ("", "(empty)")])
def test_an_empty_credential_is_said_to_be_empty(command, sent, line):
    assert f"authorization: {line}\n" in shown(command, OPEN, entry(headers={"authorization": sent}))


def test_ids_dates_and_error_codes_are_not_masked(command):
    body = {
        "errors": [{"code": "not_found"}, {"code": "US"}],
        "ids": [UUID, 4111111111111112, 1767225600000, "9780000000002", "2026-01-01T00:00:00.000Z"],
        "next": f"https://a-rather-long-host.example.test/a/{UUID}?page=2",
    }
    headers = {"etag": f'"{HEX}"', "content-type": "application/vnd.oai.openapi+json"}
    assert "masked" not in shown(command, LINKS, entry(f"/a/{UUID}", answer=body, answer_headers=headers))


def test_what_only_the_contract_calls_secret(command):
    schemes = {name: {"type": "apiKey", "in": name, "name": "Door"} for name in ("header", "query")}
    keyed = OPEN | {"components": {"securitySchemes": schemes}}
    hidden = {"type": "string", "writeOnly": True}
    cases = [
        (keyed, entry(headers={"door": SECRET})),
        (keyed, entry(f"/a?Door={SECRET}")),
        (taking("path", path="/a/{n}", schema={"format": "password"}), entry(f"/a/{SECRET}")),
        (taking("path", "reset_token", "/a/{reset_token}"), entry(f"/a/{SECRET}")),
        (accepting(obj(word=ref("Word")), schemas={"Word": hidden}), post({"word": SECRET})),
        (accepting(obj(words={"items": hidden})), post({"words": [SECRET]})),
        (accepting(obj(word=hidden)), post(f"word={SECRET}", FORM["content-type"])),
        (accepting(obj(word=hidden)), entry("/typo", "POST", sent={"word": SECRET})),
        (accepting(hidden, media="text/plain"), post(SECRET, "text/plain")),
        (answering(obj(word=hidden)), entry(answer={"word": SECRET})),
    ]
    for document, exchange in cases:
        assert SECRET in shown(command, OPEN, exchange, entry())
        text = shown(command, document, exchange, entry())
        assert (SECRET in text, "(masked)" in text) == (False, True), text


def test_a_token_is_masked_where_it_was_issued(command):
    used = entry(headers={"authorization": f"token {SECRET}"})
    assert '"sha1": (masked)' in shown(command, OPEN, entry(answer={"sha1": SECRET}), used)


def test_ordinary_values_are_not_masked(command):
    body = {"author": "ann", "keywords": "a b", "code": 404, "url": "https://a.test/?q=1", "shipping": "air"}
    exchange = entry("/a?page=2", answer=body, answer_headers={"access-control-allow-credentials": "true"})
    assert "masked" not in shown(command, OPEN, exchange)


def test_outside_text_is_inert(command):
    hostile = "\x1b]0;x\x07\r\x9b\u202e\ud800\n> forged"
    exchanges = [
        entry(
            f"/a?{quote(hostile, errors='replace')}=%1b", headers={"x-a": hostile}, answer={hostile: hostile}
        ),
        entry(answer=hostile.replace("\ud800", "")),
    ]
    for exchange in exchanges:
        text = shown(command, answering({}), exchange, flags=["-v"])
        assert "forged" in text
        assert text.replace("\n", "").isprintable()
        assert "\n> forged" not in text


def test_no_agent_tool_serves_it():
    assert "show" in ENGINE.commands
    assert not [name for name in ENGINE.tools if "show" in name]
