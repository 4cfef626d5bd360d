"""Finds the contract that drf-spectacular generates for a Django project."""

import posixpath
import re
import sys
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, Patch, Tap

__tracebackhide__ = True


def tap_django(handlers: Any, tap: Tap[Any], patch: Patch) -> None:
    def note(request: Any) -> None:
        with tap.guard:
            if not (tapped := tap.call_being_served(request.method, request.path)):
                return
            urlconf = handlers.settings.ROOT_URLCONF
            urlconf = import_module(urlconf) if isinstance(urlconf, str) else urlconf
            tapped.app = CalledApp(urlconf)
            if _uses_spectacular():
                script = request.path.removesuffix(request.path_info)
                tapped.app = CalledApp(urlconf, (urlconf, script), partial(_generate, urlconf, script))
                tapped.is_documented = partial(_is_documented, request)

    def get_response(original: Any, handler: Any, request: Any) -> Any:
        note(request)
        return original(handler, request)

    async def get_response_async(original: Any, handler: Any, request: Any) -> Any:
        note(request)
        return await original(handler, request)

    patch(handlers.BaseHandler, "get_response", get_response)
    patch(handlers.BaseHandler, "get_response_async", get_response_async)


def _uses_spectacular() -> bool:
    settings = getattr(sys.modules["django.conf"].settings, "REST_FRAMEWORK", {})
    if "DEFAULT_SCHEMA_CLASS" not in settings:
        return False
    schema = import_module("rest_framework.settings").api_settings.DEFAULT_SCHEMA_CLASS
    return any(base.__module__ == "drf_spectacular.openapi" for base in getattr(schema, "__mro__", ()))


def _settings() -> Any:
    return import_module("drf_spectacular.settings").spectacular_settings


def _generate(urlconf: Any, script: str) -> Generated:
    settings = _settings()
    generator = settings.DEFAULT_GENERATOR_CLASS(urlconf=settings.SERVE_URLCONF or urlconf)
    with import_module("drf_spectacular.drainage").GENERATOR_STATS.silence():
        document = generator.get_schema(request=None, public=True)
    trimmed = {""}
    if settings.SCHEMA_PATH_PREFIX_TRIM and (paths := [endpoint[0] for endpoint in generator.endpoints]):
        prefix = settings.SCHEMA_PATH_PREFIX or re.escape(posixpath.commonpath(paths))
        trimmed |= {found[0] for path in paths if (found := re.match(prefix, path, re.IGNORECASE))}
    routes = [endpoint[1] for endpoint in generator.endpoints]
    return Generated(document, [script + base for base in trimmed], routes)


def _is_documented(request: Any) -> bool | None:
    if not (match := request.resolver_match):
        return None
    return False if "format" in match.kwargs or _is_excluded(match.func, request.method) else None


@lru_cache(1024)
def _is_excluded(view_function: Any, method: str) -> bool:
    """True if the view is not DRF's, has no schema, or is decorated to keep this method out of it."""
    view_class = getattr(view_function, "cls", None)
    if not getattr(view_class, "schema", None):
        return True
    handled = getattr(view_function, "actions", None) or dir(view_class)
    if method in ("HEAD", "OPTIONS") or method.lower() not in handled:
        return False
    generator = _settings().DEFAULT_GENERATOR_CLASS()  # The view's schema lives only as long as this does.
    view = generator.create_view(view_function, method)
    view.kwargs, view.versioning_class = {}, None
    schema = view.schema
    schema.method = method
    return hasattr(schema, "is_excluded") and bool(schema.is_excluded())
