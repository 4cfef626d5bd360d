"""Records the calls that Falcon's test client and `simulate_request` make, to WSGI and ASGI apps."""

from functools import partial
from typing import Any

from wireproof_plugins.pytest_plugin.clients.asgi import record_asgi
from wireproof_plugins.pytest_plugin.clients.wsgi import RecordingWsgiApp
from wireproof_plugins.pytest_plugin.tap import Patch, Tap

__tracebackhide__ = True


def tap_falcon(client: Any, tap: Tap[Any], patch: Patch) -> None:
    def validator(original: Any, app: Any) -> Any:
        return original(lambda environ, start: RecordingWsgiApp(app, tap)(environ, start))

    async def simulate_asgi(original: Any, app: Any, *arguments: Any, **options: Any) -> Any:
        return await original(partial(record_asgi, app, tap), *arguments, **options)

    # A conftest.py may hold `simulate_request` already, so the patches are on what that function calls.
    patch(client.wsgiref.validate, "validator", validator)
    patch(client, "_simulate_request_asgi", simulate_asgi)
