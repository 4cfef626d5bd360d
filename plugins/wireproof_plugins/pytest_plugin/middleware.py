"""Public middleware, which lets the pytest plugin see an app's calls whatever client makes them.

While the plugin is off, it passes each call straight to the app.
"""

from collections.abc import Callable
from typing import Any

from wireproof_plugins.pytest_plugin.clients.asgi import record_asgi
from wireproof_plugins.pytest_plugin.clients.wsgi import RecordingWsgiApp
from wireproof_plugins.pytest_plugin.tap import open_taps

__all__ = ["AsgiMiddleware", "WsgiMiddleware"]
__tracebackhide__ = True


class WsgiMiddleware:
    """Wraps a WSGI app."""

    def __init__(self, app: Callable[..., Any]) -> None:
        self.app = app

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        app = RecordingWsgiApp(self.app, open_taps[-1], is_server=True) if open_taps else self.app
        return app(environ, start_response)


class AsgiMiddleware:
    """Wraps an ASGI app."""

    def __init__(self, app: Callable[..., Any]) -> None:
        self.app = app

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if open_taps:
            await record_asgi(self.app, open_taps[-1], scope, receive, send, is_server=True)
        else:
            await self.app(scope, receive, send)
