"""Records the calls of django-ninja's test clients.

They hand a view a request that is already parsed, so this rebuilds the one that would have been sent.
"""

from copy import deepcopy
from importlib import import_module
from inspect import getclosurevars, isfunction
from typing import Any
from urllib.parse import urlencode

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.clients.for_django import response_headers
from wireproof_plugins.pytest_plugin.clients.wsgi import call_of
from wireproof_plugins.pytest_plugin.frameworks.for_ninja import called_api, mount_of
from wireproof_plugins.pytest_plugin.tap import Patch, Tap, TappedCall

__tracebackhide__ = True


def tap_ninja(testing: Any, tap: Tap[Any], patch: Patch) -> None:
    def call(original: Any, client: Any, view: Any, request: Any, arguments: Any) -> Any:
        with tap.sending(lambda: _describe_call(client.router_or_app, view, request)) as sending:
            response = original(client, view, request, arguments)
            sending.note(_watch_response, response)
        return response

    async def call_async(original: Any, client: Any, view: Any, request: Any, arguments: Any) -> Any:
        with tap.sending(lambda: _describe_call(client.router_or_app, view, request)) as sending:
            response = await original(client, view, request, arguments)
            sending.note(_watch_response, response)
        return response

    patch(testing.TestClient, "_call", call)
    patch(testing.TestAsyncClient, "_call", call_async)


def _describe_call(router_or_api: Any, view: Any, request: Any) -> TappedCall:
    operation = _operation_of(view, request.method)
    api, prefix = mount_of(router_or_api)
    media_type, body = _body_of(request, operation)
    environ = {name.upper(): value for name, value in request.META.items()}
    environ |= {
        "REQUEST_METHOD": request.method,
        "PATH_INFO": f"{prefix}/{request.path.partition('?')[0].lstrip('/')}".encode(),
        "QUERY_STRING": urlencode(list(request.GET.lists()), doseq=True),
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", media_type),
        "SERVER_NAME": "testserver",
        "SERVER_PORT": 80,
        "wsgi.url_scheme": "http",
    }
    environ.setdefault("HTTP_COOKIE", "; ".join(f"{name}={value}" for name, value in request.COOKIES.items()))
    # A router that is tested alone runs without the authentication that its API would give it.
    is_unguarded = api not in (None, router_or_api) and not getattr(operation, "auth_callbacks", None)
    return TappedCall(
        call_of(environ, body),
        in_process=True,
        bypasses_authentication=is_unguarded or bool(getattr(request.user, "is_authenticated", False)),
        app=api and called_api(api),
        is_documented=lambda: operation and operation.include_in_schema,
    )


def _operation_of(view: Any, method: str) -> Any:
    owner = (
        getclosurevars(view).nonlocals.get("self") if isfunction(view) else getattr(view, "__self__", None)
    )
    return next((found for found in getattr(owner, "operations", ()) if method in found.methods), None)


def _body_of(request: Any, operation: Any) -> tuple[str, bytes]:
    """Return the media type and the body in which a real client would send the request's data."""
    if not (request.POST or request.FILES):
        return "application/json" if request.body else "", request.body
    fields = dict(request.POST.lists())
    sources = {model.__ninja_param_source__ for model in getattr(operation, "models", ())}
    if not (request.FILES or "file" in sources):
        return "application/x-www-form-urlencoded", urlencode(fields, doseq=True).encode()
    files = deepcopy(dict(request.FILES))  # Encoding a file reads it.
    client = import_module("django.test.client")
    return client.MULTIPART_CONTENT, client.encode_multipart(client.BOUNDARY, fields | files)


def _watch_response(call: LiveCall, response: Any) -> None:
    call.answer(int(response.status_code), LiveMessage(response_headers(response))).end(response.content)
