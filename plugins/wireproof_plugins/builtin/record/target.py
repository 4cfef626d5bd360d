"""The server behind the proxy: how to connect to it, and what to change in messages to and from it."""

import asyncio
import os
import ssl
import sys
from collections.abc import Callable, Iterator
from urllib.parse import quote, urlsplit

import h11

from wireproof import InputError
from wireproof_plugins.builtin.record.connections import Peer
from wireproof_plugins.lib.http.exchange import split_url

_CONNECT_SECONDS = 30
_NOT_FORWARDED = b"host", b"proxy-authorization", b"proxy-connection"
_SECURE_PREFIXES = b"__secure-", b"__host-", b"__http-"


class ProxyError(Exception):
    """An error that the proxy answers by itself. Its message quotes no traffic."""

    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


class ProxyTarget:
    """The server behind the proxy. This connects to it, and rewrites messages in both directions."""

    def __init__(self, url: str, require_in_scope: Callable[[str], None], *, clients_use_tls: bool) -> None:
        origin, path, query = split_url(url)
        if not origin or origin.startswith("//"):
            raise InputError("--target takes an http or https URL, such as http://localhost:8000")
        try:
            parts = urlsplit(origin)
            self.host, self.port = str(parts.hostname), parts.port or (443 if parts.scheme == "https" else 80)
            self.host.encode("idna")
        except ValueError:
            raise InputError("--target has no valid host and port") from None
        if query or "@" in urlsplit(url).netloc:
            raise InputError("--target takes no query or userinfo; clients send their own credentials")
        self.origin = origin
        self.url = origin + quote(path, safe="/%:@!$&'()*+,;=").rstrip("/")
        self.was_reached = False
        self.problem = ""
        """The reason why the last attempt to connect failed."""
        require_in_scope(self.url)
        self._require_in_scope = require_in_scope
        self.proxy_scheme = "https" if clients_use_tls else "http"
        self._base = self.url.removeprefix(origin).encode()
        self._authority = parts.netloc.encode()
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None

    async def connect(self) -> Peer:
        peer, loop = Peer("the target", h11.CLIENT), asyncio.get_running_loop()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await loop.create_connection(lambda: peer, self.host, self.port, ssl=self._tls)
        except OSError as error:
            self.problem = f"{self.origin} could not be reached ({_describe_connect_error(error)})"
            raise ProxyError(502, self.problem) from None
        self.was_reached = True
        return peer

    def forwarded(self, request: h11.Request) -> h11.Request:
        """Return the request to send to the target."""
        headers = [(b"Host", self._authority)]
        names = set()
        for name, value in request.headers.raw_items():
            names.add(key := name.lower())
            # After an upgrade to HTTP/2, the rest of the connection would pass unseen.
            if key not in _NOT_FORWARDED and (key, value) != (b"upgrade", b"h2c"):
                headers.append((name, value))
        if names >= {b"content-length", b"transfer-encoding"}:  # RFC 9112, section 6.3
            raise ProxyError(400, "a request has both Content-Length and Transfer-Encoding")
        return h11.Request(method=request.method, target=self._target_path(request), headers=headers)

    def returned(self, response: h11.Response, request: h11.Request, *, is_last: bool) -> h11.Response:
        """Return the response to send to the client, with redirects and cookies fitted to the proxy."""
        headers = [(b"Connection", b"close")] if is_last else []
        # A client that sends whole URLs believes that it talks to the target, so nothing needs fitting.
        knows_proxy = request.target.startswith(b"/")
        for name, value in response.headers.raw_items():
            if knows_proxy and name.lower() == b"location":
                headers.append((name, self._fit_location(value, request)))
            elif knows_proxy and name.lower() == b"set-cookie":
                headers += ((name, cookie) for cookie in self._fit_cookie(value))
            else:
                headers.append((name, value))
        if response.http_version == b"1.1" and headers == response.headers.raw_items():
            return response
        return h11.Response(status_code=response.status_code, reason=response.reason, headers=headers)

    def _target_path(self, request: h11.Request) -> str:
        """Return the path and query to ask the target for. Refuse a request for anywhere else."""
        asked = request.target.decode()
        if request.method == b"CONNECT":
            raise ProxyError(405, "a client asked for a tunnel; give it the proxy as its base URL")
        if asked == "*":
            return asked
        if asked.startswith("/"):
            path = self.url.removeprefix(self.origin) + asked
        else:  # A client that has the proxy in HTTP_PROXY sends a whole URL.
            origin, path, query = split_url(asked)
            if origin != self.origin:
                raise ProxyError(421, "a client asked for a server other than the target")
            path += query and f"?{query}"
        try:
            self._require_in_scope(self.origin + path.partition("?")[0])
        except InputError as error:
            raise ProxyError(403, str(error)) from None
        return path

    def _fit_location(self, location: bytes, request: h11.Request) -> bytes:
        """Rewrite a Location that names the target so that it names the proxy."""
        if host := dict(request.headers).get(b"host"):
            proxy_url = b"%b://%b" % (self.proxy_scheme.encode(), host)
            for theirs, ours in ((self.url.encode(), proxy_url), (self._base, b"")):
                rest = location.removeprefix(theirs)
                if rest != location and rest[:1] in b"/?#":
                    return ours + (rest if ours or rest.startswith(b"/") else b"/" + rest)
        return location

    def _fit_cookie(self, cookie: bytes) -> Iterator[bytes]:
        """Rewrite a Set-Cookie so that a client keeps it for the proxy as it would have for the target."""
        pair, *attributes = cookie.split(b";")
        fitted = [pair, *filter(None, map(self._fit_attribute, attributes))]
        if not self._tls or self.proxy_scheme == "https":
            yield b";".join(fitted)
            return
        if pair.strip().lower().startswith(_SECURE_PREFIXES):
            # Browsers refuse such a name without Secure, and keep this line if the proxy is on loopback.
            # Other clients replace it with the next.
            yield b";".join(fitted)
        yield b";".join((pair, *(attribute for attribute in fitted[1:] if not _needs_tls(attribute))))

    def _fit_attribute(self, attribute: bytes) -> bytes | None:
        """Return a cookie's attribute for the client, or `None` to leave it out (RFC 6265, section 5.1)."""
        written_name, _, value = attribute.partition(b"=")
        name, value = written_name.strip().lower(), value.strip()
        if name == b"domain" and (b"." + self.host.encode("idna")).endswith(
            b"." + value.lstrip(b".").lower()
        ):
            return None
        if name == b"path" and self._base and value.startswith(b"/"):
            if (self._base + b"/").startswith(value.removesuffix(b"/") + b"/"):
                return written_name + b"=/"
            if value.startswith(self._base + b"/"):
                return written_name + b"=" + value.removeprefix(self._base)
        return attribute


def _needs_tls(attribute: bytes) -> bool:
    """True for a cookie's Secure, and for the attributes that browsers refuse without it."""
    return b"".join(attribute.lower().split()).rstrip(b"=") in (b"secure", b"samesite=none", b"partitioned")


def _describe_connect_error(error: OSError) -> str:
    """Say why a connection failed."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}; SSL_CERT_FILE can name its CA"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, TimeoutError):
        return "timed out"
    return system_message(error) or error.strerror or "no connection was made"


def system_message(error: OSError) -> str | None:
    """Return the system's own words for a socket's error. Python adds an address to them."""
    if not error.errno or error.errno < 0:
        return None
    if sys.platform == "win32":
        from ctypes import FormatError

        return FormatError(error.winerror or error.errno).rstrip(".")
    return os.strerror(error.errno)
