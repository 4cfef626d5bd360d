"""Media types, forms, multipart and sequences."""

import pytest

from builders import JSON, accepting, answering, contract, entry, findings, gist, judge, obj, operation

INT, TEXT, FILE = {"type": "integer"}, {"type": "string"}, {"type": "string", "format": "binary"}
INTS = {"type": "array", "items": INT}
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
OK, BAD, DOUBT = "PASS", "RS-005", "INDETERMINATE"
TAGGED = {"oneOf": [obj(k={"enum": ["a"]}, v=INT), obj(k={"enum": ["b"]}, v=TEXT)]}


def answered(content, label, body, version="3.2.0"):
    document = contract({"/a": {"get": {"responses": {"200": {"content": content}}}}}, version)
    return gist(judge(document, entry(answer=body, answer_headers={"content-type": label})))


@pytest.mark.parametrize(
    ("declared", "schema", "label", "body", "right"),
    [
        ("Application/JSON; charset=utf-8", INT, "application/json;charset=UTF-16", "1", OK),
        (JSON, INT, "APPLICATION/JSON", '"x"', BAD),
        (JSON, INT, "application/problem+json", "1", BAD),
        ("application/*+json", INT, "application/problem+json", "1", OK),
        ("*/*", INT, JSON, '"x"', BAD),
        ("*/*", obj(a=INT), "text/html", "<p>", DOUBT),
        (JSON, INT, None, "1", BAD),
        (JSON, INT, JSON, "\ufeff1", OK),
        (JSON, INT, JSON, "1 1", BAD),
        (JSON, {}, JSON, "NaN", BAD),
        (JSON, obj(a=INT), JSON, "", BAD),
        (JSON, {}, None, "", OK),
        (JSON, TEXT, JSON, '"\\ud800"', DOUBT),
        (JSON, INT, JSON, "9" * 5000, OK),
        (JSON, {"maximum": 1}, JSON, "1e400", BAD),
        (JSON, FILE, JSON, "[1]", OK),
        ("application/xml", obj(a=INT), "application/xml", "<a/>", OK),
        ("application/xml", None, "application/xml", "<a/>", OK),
        ("text/plain", {**TEXT, "maxLength": 2}, "text/plain", "abc", BAD),
        ("text/plain", INT, "text/plain", "42\n", OK),
        ("text/plain", {"maxLength": 2}, "text/plain", "abc", BAD),
        ("text/plain", INT, "text/plain", "", BAD),
        ("text/plain", TEXT, "text/plain", "", OK),
        (JSON, {"required": ["a"]}, JSON, "", BAD),
        ("application/xml", {**TEXT, "enum": ["a"]}, "application/xml", "<x>a</x>", DOUBT),
        ("application/xml", obj(a=INT), "application/xml", "", BAD),
        ("image/png", {**FILE, "maxLength": 3}, "image/png", "PNG", OK),
        ("image/png", {**FILE, "maxLength": 2}, "image/png", "PNG", BAD),
        ("image/png", {**FILE, "maxLength": 4}, "image/png", "\x89PNG", DOUBT),
        ("json", INT, JSON, "1", DOUBT),
        (f"text/html, {JSON}", INT, JSON, "1", DOUBT),
        ("application/x-ndjson", INTS, "application/x-ndjson", "[1]\n[2]\n", OK),
        ("application/x-ndjson", INTS, "application/x-ndjson", "[1]\n2\n", BAD),
        ("text/csv", INTS, "text/csv", "1,2", DOUBT),
        ("application/pdf", FILE, "application/pdf", "%PDF", OK),
        ("application/x-ndjson", INT, "application/x-ndjson", "1\r\n\r\n2\r\n", OK),
        ("application/jsonl", {**INTS, "maxItems": 1}, "application/jsonl", "1\n2\n", BAD),
        ("application/json-seq", INT, "application/json-seq", '\x1e1\n\x1e"x"\n', BAD),
        ("text/event-stream", TEXT, "text/event-stream", "data: x\n\n", OK),
    ],
)
def test_media_types(declared, schema, label, body, right):
    assert answered({declared: {"schema": schema}}, label, body) == right


@pytest.mark.parametrize(("label", "right"), [("; v=1", OK), ("; v=2", BAD), ("", DOUBT)])
def test_parameters_choose_between_declarations(label, right):
    assert (
        answered({f"{JSON}; v=1": {"schema": INT}, f"{JSON}; v=2": {"schema": TEXT}}, JSON + label, "1")
        == right
    )


@pytest.mark.parametrize(
    ("body", "right"), [(": hi\nevent: tick\ndata: a\ndata: b\n\n", OK), ("data: a\n\n", BAD)]
)
def test_events_are_items(body, right):
    item = obj(["event"], event={"const": "tick"}, data={"const": "a\nb"})
    assert answered({"text/event-stream": {"itemSchema": item}}, "text/event-stream", body) == right


@pytest.mark.parametrize(("depth", "right"), [(100, OK), (101, DOUBT), (100_000, DOUBT)])
def test_depth_limit(depth, right):
    assert gist(judge(answering({"type": "array"}), entry(answer="[" * depth + "]" * depth))) == right


def test_brackets_in_a_string_are_not_depth():
    assert gist(judge(answering(TEXT), entry(answer=f'"{"[" * 500}"'))) == OK


def test_size_limit():
    [doubt, *_] = judge(answering(INT), entry(answer=" " * (32 << 20) + "1")).unverified
    assert "32 MiB" in doubt.reason


@pytest.mark.parametrize(
    ("schema", "encoding", "body", "right"),
    [
        (obj(["n"], n=INT), {}, "m=1", "RQ-003"),
        (obj(n=INTS), {}, "n=1", OK),
        (obj(n=INT), {}, "n=x&n=1", "RQ-003"),
        (obj(["o"], o=obj(n=INT)), {"o": {}}, "o=%7B%22n%22%3A1%7D", OK),
        (obj(n={"enum": ["a+b"]}), {"n": {"allowReserved": True}}, "n=a+b", OK),
        (TAGGED, {}, "k=a&v=1", OK),
        (TAGGED, {}, "k=b&v=1", OK),
        (TAGGED, {}, "k=a&v=x", "RQ-003"),
        (obj(n=INTS), {}, "n[]=1&n[]=x", "RQ-003"),
        (obj(n=INTS), {"n": {"explode": False}}, "n=1,2", OK),
        (obj(n=INTS), {"n": {"style": "pipeDelimited"}}, "n=1|x", "RQ-003"),
        (obj(o=obj(n=INT)), {}, "o=%7B%22n%22%3A1%7D", OK),
        (obj(o=obj(n=INT)), {"o": {"contentType": JSON}}, "o=%7B%22n%22%3A%22x%22%7D", "RQ-003"),
        (obj(["o"], o=obj(n=INT)), {"o": {"style": "deepObject"}}, "o[n]=1", OK),
        (obj(["o"], o=obj(n=INT), m=TEXT), {"o": {"style": "form"}}, "n=1&m=x", OK),
        ({"allOf": [obj(n=INT), obj(b={"type": "boolean"})]}, {}, "n=1&b=true", OK),
        ({"type": "object", "additionalProperties": INT}, {}, "a=1&b=2", OK),
        ({**obj(n=INT), "additionalProperties": False}, {}, "n=1&m=2", "RQ-003"),
    ],
)
def test_forms(schema, encoding, body, right):
    document = accepting(schema, media=FORM, encoding=encoding)
    assert gist(judge(document, entry(method="POST", sent=body, headers={"content-type": FORM}))) == right


def part(name, content, label=None, file=False):
    filename, label = '; filename="f"' * file, f"Content-Type: {label}\r\n" if label else ""
    return f'--edge\r\nContent-Disposition: form-data; name="{name}"{filename}\r\n{label}\r\n{content}\r\n'


def upload(*parts, end="--edge--\r\n", **headers):
    headers = {"content-type": f'{MULTIPART}; boundary="edge"', **headers}
    return entry(method="POST", sent="".join(parts) + end, headers=headers)


UPLOAD = accepting(
    obj(["photo"], photo=FILE, n=INT, tags=INTS, meta=obj(n=INT), name={"enum": ["\u00e9"]}),
    media=MULTIPART,
    encoding={"photo": {"contentType": "image/png, image/jpeg"}},
)
PHOTO = part("photo", "\x89PNG", "image/png", file=True)


@pytest.mark.parametrize(
    ("exchange", "right"),
    [
        (upload(PHOTO, part("n", 1), part("tags", 1), part("tags", 2), part("name", "\u00e9")), OK),
        (
            upload(
                "preamble\r\n", PHOTO, part("meta", '{"n": 1}', JSON, file=True), part("tags", "[1]", JSON)
            ),
            OK,
        ),
        (upload(PHOTO, part("meta", '{"n": "x"}', JSON)), "RQ-003"),
        (upload(PHOTO, part("meta", "<n/>", "application/xml")), DOUBT),
        (upload(PHOTO, part("n", "x")), "RQ-003"),
        (upload(part("n", 1)), "RQ-003"),
        (upload(part("photo", "GIF", "image/gif", file=True)), "RQ-003"),
        (upload(PHOTO, end=""), "RQ-003"),
        (upload(PHOTO, end="", **{"content-length": "9000"}), DOUBT),
        # Chrome keeps the parts of an upload and drops the files' content.
        (upload(part("photo", "", "image/png", file=True), **{"content-length": "9000"}), OK),
        (upload(PHOTO, part("meta", "", JSON, file=True), **{"content-length": "9000"}), DOUBT),
    ],
)
def test_multipart(exchange, right):
    assert gist(judge(UPLOAD, exchange)) == right


@pytest.mark.parametrize(
    ("schema", "encoding", "sent", "right"),
    [
        (obj(n=INT), {"style": "form"}, part("p", '{"n": 1}', JSON), OK),
        (obj(n=INT), {"style": "form"}, part("p", '{"n": "x"}', JSON), "RQ-003"),
        (INTS, {"explode": False}, part("p", "1,2"), OK),
        (INTS, {"style": "pipeDelimited"}, part("p", "[1, 2]", JSON), OK),
        (obj(n=INT), {"explode": False, "contentType": JSON}, part("p", '{"n": 1}', JSON), OK),
        (obj(n=INT), {"style": "deepObject"}, part("p", '{"n": "x"}'), "RQ-003"),
        (obj(n=INT), {"style": "deepObject"}, part("p[n]", 1), OK),
        (obj(n=INT), {"headers": {"X-Sum": {}}}, part("p", '{"n": 1}', JSON), OK),
        (INT, {"headers": {"X-Sum": {"required": True}}}, part("p", 1), "RQ-003"),
        (INT, {"headers": {"Content-Disposition": {"required": True}}}, part("p", 1), OK),
        (INT, {"headers": {"X-Sum": {"schema": INT}}}, part("p", 1, "text/plain\r\nX-Sum: 7"), OK),
        (INT, {"headers": {"X-Sum": {"schema": INTS}}}, part("p", 1, "text/plain\r\nX-Sum: 7, 8"), OK),
        (INT, {"headers": {"X-Sum": {"schema": INT}}}, part("p", 1, "text/plain\r\nX-Sum: x"), "RQ-003"),
        (INT, {"headers": {"X-Sum": {"schema": INT}}}, part("p", 1), OK),
        (INT, {"headers": {"X-Sum": {"$ref": "#/no"}}}, part("p", 1, "text/plain\r\nX-Sum: x"), DOUBT),
        (FILE, {"contentType": JSON}, part("p", '{"n": 1}', JSON, file=True), OK),
        (INTS, {}, part("p", "1,2", "text/csv", file=True), DOUBT),
        ({**FILE, "maxLength": 2}, {}, part("p", "PNG", "image/png", file=True), "RQ-003"),
    ],
)
def test_encodings_of_parts(schema, encoding, sent, right):
    document = accepting(obj(["p"], p=schema), media=MULTIPART, encoding={"p": encoding})
    assert gist(judge(document, upload(sent))) == right


@pytest.mark.parametrize(
    ("version", "method", "right"),
    [
        ("3.0.3", "GET", OK),
        ("3.0.3", "DELETE", OK),
        ("3.0.3", "PUT", "RQ-009"),
        ("3.1.0", "DELETE", "RQ-009"),
    ],
)
def test_openapi_3_0_requires_a_body_only_where_http_gives_it_a_meaning(version, method, right):
    wanting = operation(requestBody={"required": True, "content": {JSON: {}}})
    assert gist(judge(contract({"/a": {method.lower(): wanting}}, version), entry(method=method))) == right


@pytest.mark.parametrize(("allowed", "right"), [(True, OK), (False, "RQ-003")])
def test_a_swagger_field_may_be_allowed_to_be_empty(allowed, right):
    field = {"name": "n", "in": "formData", "required": True, "allowEmptyValue": allowed, **INT}
    document = contract({"/a": {"post": operation(parameters=[field])}}, "2.0")
    assert gist(judge(document, entry(method="POST", sent="n=", headers={"content-type": FORM}))) == right


@pytest.mark.parametrize(
    "schema", [{**FILE, "maxLength": 9}, {"type": "array", "items": {**FILE, "maxLength": 9}}]
)
def test_a_dropped_file_cannot_confirm_its_size(schema):
    exchange = upload(part("p", "", "image/png", file=True), **{"content-length": "9000"})
    assert gist(judge(accepting(obj(p=schema), media=MULTIPART), exchange)) == DOUBT


def test_swagger_form_fields():
    fields = [
        {"name": "photo", "in": "formData", "type": "file", "required": True},
        {"name": "tags", "in": "formData", **INTS},
    ]
    document = contract({"/a": {"post": operation(parameters=fields)}}, "2.0", consumes=[JSON])
    assert gist(judge(document, upload(PHOTO, part("tags", "1,2")))) == OK
    assert findings(judge(document, upload(part("tags", "1,x"))), "RQ-003") == [
        ("a value at /photo", "absent"),
        ("integer at /tags/*", "string"),
    ]
    assert gist(judge(document, entry(method="POST"))) == "RQ-009"


def test_swagger_produces_is_inherited_and_overridden():
    get = {"responses": {"200": {"schema": INT}}}
    paths = {"/a": {"get": get}, "/b": {"get": {**get, "produces": ["text/plain"]}}}
    document = contract(paths, "2.0", produces=[JSON])
    assert [gist(judge(document, entry(url, answer="1"))) for url in paths] == [OK, BAD]


def test_a_header_of_a_part_that_was_not_recorded_is_undecided():
    encoding = {"p": {"headers": {"X-Sum": {"required": True}}}}
    call = upload(part("p", 1))
    call["request"]["postData"] = {"mimeType": MULTIPART, "params": [{"name": "p", "value": "1"}]}
    assert gist(judge(accepting(obj(p=INT), media=MULTIPART, encoding=encoding), call)) == DOUBT


def test_an_item_schema_on_a_syntax_that_is_not_read_is_undecided():
    body = {"content": {"multipart/mixed": {"itemSchema": obj(["n"]), "itemEncoding": {"contentType": JSON}}}}
    document = contract({"/a": {"post": operation(requestBody=body)}}, "3.2.0")
    call = upload(part("p", "{}", JSON), **{"content-type": "multipart/mixed; boundary=edge"})
    assert gist(judge(document, call)) == DOUBT
