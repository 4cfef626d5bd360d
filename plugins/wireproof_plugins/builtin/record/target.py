"""The one server that the proxy connects to, and how a message changes on its way there and back."""

import asyncio
import os
import ssl
from collections.abc import Callable
from urllib.parse import quote, urlsplit

import h11

from wireproof import InputError
from wireproof_plugins.builtin.record.peer import Peer
from wireproof_plugins.lib.http.exchange import split_url

_CONNECT_SECONDS = 30


class ProxyError(Exception):
    """The proxy answers by itself. The message quotes no traffic."""

    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


class Target:
    def __init__(self, url: str, require_in_scope: Callable[[str], None]) -> None:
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
        """Why the last attempt to connect failed."""
        require_in_scope(self.url)
        self._require_in_scope = require_in_scope
        self._authority = parts.netloc.encode()
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None

    async def connect(self) -> Peer:
        peer, loop = Peer("the target", h11.CLIENT), asyncio.get_running_loop()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await loop.create_connection(lambda: peer, self.host, self.port, ssl=self._tls)
        except OSError as error:
            self.problem = f"{self.origin} could not be reached ({_reason(error)})"
            raise ProxyError(502, self.problem) from None
        self.was_reached = True
        return peer

    def forwarded(self, request: h11.Request) -> h11.Request:
        """The request as the target gets it."""
        headers = [(b"Host", self._authority)]
        names = set()
        for name, value in request.headers.raw_items():
            names.add(key := name.lower())
            # After an upgrade to HTTP/2, the rest of the connection would pass unseen.
            if key != b"host" and (key, value) != (b"upgrade", b"h2c"):
                headers.append((name, value))
        if names >= {b"content-length", b"transfer-encoding"}:  # RFC 9112, section 6.3
            raise ProxyError(400, "a request has both Content-Length and Transfer-Encoding")
        return h11.Request(method=request.method, target=self._path(request), headers=headers)

    def returned(self, response: h11.Response, request: h11.Request) -> h11.Response:
        """The response as the client gets it. A redirect to the target leads back to the proxy."""
        if response.http_version == b"1.1" and b"location" not in dict(response.headers):
            return response
        headers = [
            (name, self._location(value, request) if name.lower() == b"location" else value)
            for name, value in response.headers.raw_items()
        ]
        return h11.Response(status_code=response.status_code, reason=response.reason, headers=headers)

    def _path(self, request: h11.Request) -> str:
        asked = request.target.decode()
        if request.method == b"CONNECT":
            raise ProxyError(405, "a client asked for a tunnel; give it the proxy as its base URL")
        if asked == "*":
            return asked
        if asked.startswith("/"):
            path = self.url.removeprefix(self.origin) + asked
        else:  # from a client that has this as its HTTP_PROXY
            origin, path, query = split_url(asked)
            if origin != self.origin:
                raise ProxyError(421, "a client asked for a server other than the target")
            path += query and f"?{query}"
        try:
            self._require_in_scope(self.origin + path.partition("?")[0])
        except InputError as error:
            raise ProxyError(403, str(error)) from None
        return path

    def _location(self, location: bytes, request: h11.Request) -> bytes:
        host = dict(request.headers).get(b"host")
        if host and request.target.startswith(b"/"):
            base = self.url.removeprefix(self.origin)
            for theirs, ours in ((self.url, b"http://" + host), (base, b"")):
                rest = location.removeprefix(theirs.encode())
                if rest != location and rest[:1] in b"/?#":
                    return ours + (rest if ours or rest.startswith(b"/") else b"/" + rest)
        return location


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}; SSL_CERT_FILE can name its CA"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, TimeoutError):
        return "timed out"
    return (
        os.strerror(error.errno)
        if error.errno and error.errno > 0
        else error.strerror or "no connection was made"
    )
