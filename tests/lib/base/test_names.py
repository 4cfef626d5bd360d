"""Which names from traffic may print."""

import random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import pytest

from wireproof_plugins.lib.base.names import is_ordinary, printable_media_type

NAMES = """md5 content-md5 x-amz-date x-amz-id-2 ec2 s3Key k8s i18n 2fa v1 v1beta1 sha256sum x509 oauth2_scope
utf-8 ipv4Address address_line_1 items[0] filter[a][b] sortById userIDs isOnAir xAxis sqlite XMLHttpRequest
@type @odata.context $ref __typename jwks.json csrfmiddlewaretoken x-b3-traceid PROPFIND M-SEARCH strengths
gr\u00f6\u00dfe \u540d\u524d"""
VALUES = """42 order-17 1-a dfb865 deadbeef 550e8400-e29b-41d4-a716-446655440000 ann@example.com @ann 10.0.0.1
eyJhbGciOiJIUzI1NiJ9 dXNlcjpwYXNz AKIAIOSFODNN7EXAMPLE key_pghyyqalGniGTkifSrYlzmJ3 +15550100 2026-01-01"""
MEDIA_TYPES = """application/vnd.ms-excel video/mp4 video/3gpp2 audio/mp4a-latm application/x-amz-json-1.1 */*
application/vnd.github.v3+json application/vnd.acme.2024-01-01+json application/x-7z-compressed message/rfc822
application/vnd.openxmlformats-officedocument.spreadsheetml.sheet application/x-www-form-urlencoded font/woff2
application/jwk-set+json application/xhtml+xml application/x-ndjson application/grpc-web+proto image/svg+xml
application/graphql-response+json application/x-msgpack application/pkcs7-mime"""


def test_common_names_print():
    assert [name for name in NAMES.split() if not is_ordinary(name)] == []
    assert [each for each in MEDIA_TYPES.split() if printable_media_type(each) != each] == []


def test_ids_and_secrets_do_not():
    assert list(filter(is_ordinary, VALUES.split())) == []


@pytest.mark.parametrize(
    ("alphabet", "length", "most_in_a_thousand"),
    [
        (ascii_letters + digits, 24, 0),
        (ascii_letters + digits + "-_", 22, 1),
        (ascii_letters + digits, 12, 5),
        (ascii_letters, 32, 0),
        (ascii_uppercase + "234567", 16, 5),
        (ascii_lowercase, 20, 25),
        (digits + "abcdef", 7, 2),
    ],
)
def test_random_tokens_seldom_read_as_words(alphabet, length, most_in_a_thousand):
    chance = random.Random(0)
    tokens = ["".join(chance.choices(alphabet, k=length)) for _ in range(3000)]
    assert sum(map(is_ordinary, tokens)) <= 3 * most_in_a_thousand
