"""A compressed body is judged if it is whole and within the limit, and a false label hides nothing."""

import base64
import gzip
import sys
import zlib
from decimal import Decimal

import brotli
import pytest

from builders import JSON, answering, entry, gist, judge, obj
from wireproof_plugins.lib.http.body import (
    CUT,
    TOO_DEEP,
    UNREADABLE_JSON,
    FormPart,
    JsonBody,
    decompress,
    form_parts,
    json_value,
)
from wireproof_plugins.lib.http.exchange import Message
from wireproof_plugins.lib.http.syntax import FORM

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COUNTED = answering(obj(["n"], n={"type": "integer"}))
CODINGS = [
    ("gzip", gzip.compress),
    ("X-GZIP", lambda data: gzip.compress(data[:3]) + gzip.compress(data[3:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
    ("gzip, br", lambda data: brotli.compress(gzip.compress(data))),
]


def answered(text, size, coding=None, document=COUNTED):
    made = entry(answer_headers={"content-type": JSON, "content-encoding": coding, "content-length": None})
    text = text if isinstance(text, str) else base64.b64encode(text).decode()
    made["response"]["content"] = {"text": text, "encoding": "base64", "size": size}
    return judge(document, made)


@pytest.mark.parametrize(("coding", "pack"), CODINGS)
def test_a_whole_stream_is_judged_and_a_cut_one_is_not(coding, pack):
    good, bad = pack(b'{"n": 1}'), pack(b'{"n": "%b"}' % (b"xy" * 40))
    bodies = good, bad, bad[:-3], b'{"n": "x"}'  # the last as a browser keeps it
    results = [gist(answered(body, len(body), coding)) for body in bodies]
    assert results == ["PASS", "RS-005", "INDETERMINATE", "RS-005"]


@pytest.mark.parametrize(("coding", "pack"), CODINGS)
def test_unpacking_stops_at_the_limit(coding, pack):
    found = decompress(pack(bytes(4 << 20)), coding, 100_000)
    assert (found.whole, 100_000 < len(found.body) < 400_000) == (False, True)


def test_a_body_that_unpacks_past_the_limit_is_undecided():
    bomb = zstd.compress(bytes(40 << 20))
    assert {doubt.reason for doubt in answered(bomb, len(bomb), "zstd").unverified} == {
        "the body is larger than the limit of 32 MiB"
    }


@pytest.mark.parametrize(
    ("text", "size", "right"),
    [
        ('{"n": 1}', 8, "PASS"),
        ('{"n": "x"}', -1, "RS-005"),
        ("[]", 2, "RS-005"),
        ("eyJuIjogMX0", 8, "PASS"),
        ("eyJuIjog\r\nMX0=", 8, "PASS"),
        ("eyJuIjogMX0=", 12, "PASS"),
        ("eyJuIjog...", 8, "INDETERMINATE"),
    ],
)
def test_text_that_is_labelled_base64(text, size, right):
    assert gist(answered(text, size)) == right


def test_a_json_word_that_is_also_base64():
    assert gist(answered("true", 4, document=answering({"type": "boolean"}))) == "PASS"


def sent(body, content_type="application/json", **more):
    return Message({}, {}, content_type, True, body, **more)


@pytest.mark.parametrize(
    ("message", "right"),
    [
        (sent("null"), JsonBody(None)),
        (sent('["é"]'.encode("utf-16")), JsonBody(["é"])),
        (sent("[1]", cut=True), JsonBody([1])),
        (sent("12", cut=True), CUT),
        (sent("NaN"), None),
        (sent("[" * 101 + "]" * 101), TOO_DEEP),
        (sent('"\\ud800"'), UNREADABLE_JSON),
    ],
)
def test_a_body_is_json_or_is_not_or_is_unknown(message, right):
    assert json_value(message) == right


def test_an_exact_value_loses_nothing():
    assert json_value(sent('[0.1, "\\ud800"]'), exact=True) == JsonBody([Decimal("0.1"), "\ud800"])


def test_the_fields_of_a_form_are_decoded():
    assert form_parts(sent("a+b=c%26d&e", FORM)) == [FormPart("a b", "c&d"), FormPart("e", "")]
    assert form_parts(sent("a=b", "text/plain")) is None
