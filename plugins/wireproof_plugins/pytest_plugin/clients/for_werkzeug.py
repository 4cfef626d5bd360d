"""Records the calls of Werkzeug's test client, which Flask's also uses."""

from copy import copy
from typing import Any

from wireproof_plugins.pytest_plugin.clients.wsgi import RecordingWsgiApp
from wireproof_plugins.pytest_plugin.tap import Patch, Tap

__tracebackhide__ = True


def tap_werkzeug(test: Any, tap: Tap[Any], patch: Patch) -> None:
    def run_wsgi_app(original: Any, client: Any, environ: Any, *arguments: Any, **options: Any) -> Any:
        # Wrapping the app shows the request with its cookies, and the first chunk even if no test reads it.
        stand_in = copy(client)
        stand_in.application = watched = RecordingWsgiApp(client.application, tap)
        try:
            return original(stand_in, environ, *arguments, **options)
        except BaseException as error:
            watched.failed(type(error))
            raise

    patch(test.Client, "run_wsgi_app", run_wsgi_app)
