from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wireproof_plugins.lib.base.scope import Scope

SCOPE = Scope(
    allow=[
        "api.test",
        "*.shop.test",
        "ports.test:8443",
        "https://tls.test",
        "paths.test/v1/",
        "192.0.2.0/24",
        "2001:db8::/32",
        "[::1]:8080",
    ],
    deny=["admin.shop.test", "api.test/admin", "api.test:9000", "192.0.2.128/25", "http://pay.shop.test"],
)


@pytest.mark.parametrize(
    "target",
    [
        "https://api.test",
        "HTTP://API.Test.:81/administrators?next=/admin/..&to=a@b#/admin",
        "api.test:443/users/@me",
        "a.b.shop.test",
        "https://pay.shop.test/",
        "ports.test:8443",
        "https://tls.test:443/x",
        "https://paths.test/v1",
        "https://paths.test/v1/a%2Fb/100%25/é",
        "192.0.2.127",
        "2001:DB8::1",
        "http://[2001:db8:0::1]:81/",
        "http://[::1]:8080",
    ],
)
def test_in_scope(target):
    assert SCOPE.check(target).in_scope


OUTSIDE = {
    "no allow entry": [
        "shop.test",
        "myshop.test",
        "api.test.other.test",
        "www.api.test",
        "https://other.test/api.test",
        "ports.test",
        "https://ports.test",
        "http://tls.test:443",
        "https://tls.test:444",
        "tls.test",
        "paths.test",
        "https://paths.test/v10",
        "https://paths.test/V1",
        "198.51.100.1",
        "::1",
    ],
    "the deny entry": [
        "https://ADMIN.shop.test./",
        "http://pay.shop.test:81",
        "http://api.test:9000",
        "192.0.2.128",
        *(f"https://api.test{path}" for path in ["/admin", "/Admin/x", "//admin", "/%61dmin", "/%2561dmin"]),
        *(f"https://api.test{path}" for path in ["/admin;v=1", "/admin%2Fx", "/admin.", "/admin?x"]),
    ],
    "give a full URL": ["api.test", "api.test:443", "pay.shop.test"],
    "userinfo": ["https://s3cret@api.test", "api.test:s3cret@other.test", "https://api.test#@other.test"],
    "backslash or a control": ["https://api.test\\.other.test", " api.test", "api.test\n", "api.test\0"],
    "standard form": ["3221225985", "0xc0.0.2.1", "192.0.2.01", "192.0.513", "192.0.2.1.", "[1::2::3]"],
    "inside an IPv6": ["::ffff:192.0.2.1", "http://[::c000:201]", "[64:ff9b::c000:201]"],
    "unspecified": ["0.0.0.0", "http://[::]"],
    "percent-encoding or a zone": ["https://a%2eshop.test", "http://[2001:db8::1%25eth0]"],
    "not ASCII": ["a\u3002shop.test", "\u212a.shop.test"],
    "no valid host": ["", "https://", "//api.test", ".shop.test", "a..shop.test", "api.test.."],
    "many hosts": ["*.shop.test", "192.0.2.0/24"],
    "scheme other": ["ftp://api.test", "://api.test"],
    "port that": ["api.test:", "api.test:0", "api.test:080", "api.test:65536", "https:api.test"],
    "dot segment": ["https://paths.test/v1/../x", "https://api.test/./admin", "https://api.test/x/..;/admin"],
    "encoded dot": [
        "https://paths.test/v1/%2E%2e/x",
        "https://paths.test/v1/%252e%252e/x",
        "https://paths.test/v1/%25u002e%25u002e/x",
    ],
    "two hex digits": [
        "https://paths.test/v1/%u002e%u002e/x",
        "https://api.test/%u0061dmin",
        "https://api.test/%",
    ],
    "plain text": ["https://api.test/%c0%ae", "https://api.test/admin%00", "https://api.test/%2525252561"],
    "longer than": ["https://api.test/" + "a" * 8192],
}


@pytest.mark.parametrize("cause", OUTSIDE)
def test_out_of_scope(cause):
    for target in OUTSIDE[cause]:
        in_scope, reason = SCOPE.check(target)
        assert not in_scope and cause in reason and "s3cret" not in reason, (target, reason)


@pytest.mark.parametrize("entry", ["", "*", "a*.test", "*.2.1", "192.0.2.1/24", "a.test/x/*", "a.test/?x=1"])
def test_one_bad_entry_puts_everything_out_of_scope(entry):
    for scope, place in (Scope(["api.test", entry]), "allow[1]"), (Scope(["api.test"], [entry]), "deny[0]"):
        in_scope, reason = scope.check("api.test")
        assert not in_scope and reason.startswith(place)


PIECES = st.sampled_from(["api.test", "other.test", "v1", "80", "%2e", "%2f", "..", *"/:@\\#?.;[]\t"])


@settings(max_examples=500)
@given(st.sampled_from(["", "api.test", "api.test/v1", "api.test/v1/"]), st.lists(PIECES, max_size=5))
@example("api.test/v1", [])
def test_real_clients_take_an_allowed_url_to_the_allowed_place(start, pieces):
    url = "http://" + start + "".join(pieces)
    if Scope(["api.test/v1"]).check(url).in_scope:
        assert {urlsplit(url).hostname, httpx.URL(url).host} <= {"api.test", "api.test."}
        assert f"{httpx.URL(url).path}/".startswith("/v1/")
