"""Finds the contract that drf-spectacular generates for a Django project."""

import posixpath
import re
import sys
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, Patch, Tap

__tracebackhide__ = True
_PLAIN_VERSION = re.compile(r"v?\d{1,4}([.-]\d{1,2}){0,2}")


def tap_django(handlers: Any, tap: Tap[Any], patch: Patch) -> None:
    def note(request: Any) -> None:
        with tap.guard:
            if not (tapped := tap.call_being_served(request.method, request.path)):
                return
            urlconf = handlers.settings.ROOT_URLCONF
            urlconf = import_module(urlconf) if isinstance(urlconf, str) else urlconf
            tapped.app = CalledApp(urlconf)
            if _uses_spectacular():
                tapped.app = _called_project(urlconf, request, None)
                tapped.is_documented = partial(_is_documented, request)

    def get_response(original: Any, handler: Any, request: Any) -> Any:
        note(request)
        return original(handler, request)

    async def get_response_async(original: Any, handler: Any, request: Any) -> Any:
        note(request)
        return await original(handler, request)

    patch(handlers.BaseHandler, "get_response", get_response)
    patch(handlers.BaseHandler, "get_response_async", get_response_async)


def tap_versioning(views: Any, tap: Tap[Any], patch: Patch) -> None:
    """Each version of an API has a contract of its own."""

    def determine_version(original: Any, view: Any, request: Any, /, *more: Any, **named: Any) -> Any:
        version, scheme = original(view, request, *more, **named)
        with tap.guard:
            # drf-spectacular asks too, with a mock request, while it generates a contract.
            is_real = tap.finds_apps and version and not getattr(view, "swagger_fake_view", False)
            tapped = is_real and tap.call_being_served(request.method, request.path)
            if tapped and tapped.app and tapped.app.generate and _has_own_contract(str(version), scheme):
                tapped.app = _called_project(tapped.app.app, request, str(version))
        return version, scheme

    patch(views.APIView, "determine_version", determine_version)


def _has_own_contract(version: str, scheme: Any) -> bool:
    if version == scheme.default_version:
        return False
    is_supported = import_module("drf_spectacular.plumbing").is_versioning_supported(type(scheme))
    # The contract spells its version, and reports print that, so it must not be any text that a test sent.
    is_namespace = isinstance(scheme, import_module("rest_framework.versioning").NamespaceVersioning)
    return is_supported and bool(scheme.allowed_versions or is_namespace or _PLAIN_VERSION.fullmatch(version))


def _called_project(urlconf: Any, request: Any, version: str | None) -> CalledApp:
    identity = urlconf, request.path.removesuffix(request.path_info), version
    return CalledApp(urlconf, identity, partial(_generate, *identity))


def _uses_spectacular() -> bool:
    settings = getattr(sys.modules["django.conf"].settings, "REST_FRAMEWORK", {})
    if "DEFAULT_SCHEMA_CLASS" not in settings:
        return False
    schema = import_module("rest_framework.settings").api_settings.DEFAULT_SCHEMA_CLASS
    return any(base.__module__ == "drf_spectacular.openapi" for base in getattr(schema, "__mro__", ()))


def _settings() -> Any:
    return import_module("drf_spectacular.settings").spectacular_settings


def _generate(urlconf: Any, script: str, version: str | None) -> Generated:
    settings = _settings()
    generator = settings.DEFAULT_GENERATOR_CLASS(
        urlconf=settings.SERVE_URLCONF or urlconf, api_version=version
    )
    with import_module("drf_spectacular.drainage").GENERATOR_STATS.silence():
        document = generator.get_schema(request=None, public=True)
    trimmed = {""}
    if settings.SCHEMA_PATH_PREFIX_TRIM and (paths := [endpoint[0] for endpoint in generator.endpoints]):
        prefix = settings.SCHEMA_PATH_PREFIX or re.escape(posixpath.commonpath(paths))
        api = import_module("rest_framework.settings").api_settings
        paths = [
            path.replace(f"{{{api.VERSION_PARAM}}}", str(version or api.DEFAULT_VERSION)) for path in paths
        ]
        trimmed |= {found[0] for path in paths if (found := re.match(prefix, path, re.IGNORECASE))}
    routes = [endpoint[1] for endpoint in generator.endpoints]
    bases = [script + base.rstrip("/") for base in trimmed]
    inserted = f"/{settings.SCHEMA_PATH_PREFIX_INSERT or ''}".replace("//", "/").rstrip("/")
    return Generated(document, bases, routes, inserted)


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
