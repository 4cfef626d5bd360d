"""Finds a django-ninja API's contract, and where the project mounts an API or a router."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, Patch, Tap

__tracebackhide__ = True
_VARIABLE = re.compile(r"\(.*?\)|<.*?>")
"""A variable in the pattern of a `re_path` or a `path`."""


def tap_ninja(module: Any, tap: Tap[Any], patch: Patch) -> None:
    def find_operation(original: Any, view: Any, request: Any) -> Any:
        operation = original(view, request)
        with tap.guard:
            tapped = tap.call_being_served(request.method, request.path)
            # django-ninja's own test client has already named the API, if the project mounts its router.
            if tapped and not (tapped.app and _is_api(tapped.app.app)):
                tapped.app = called_api((operation or view.operations[0]).api)
                tapped.is_documented = lambda: operation and operation.include_in_schema
        return operation

    patch(module.PathView, "_find_operation", find_operation)


def called_api(api: Any) -> CalledApp:
    prefix = _mounted_apis().get(api, "")
    return CalledApp(api, (api, prefix), partial(_generate, api, prefix))


def mount_of(router_or_api: Any) -> tuple[Any, str]:
    """Return the API that serves a router or an API, and the path under which it does.

    The API is `None` for a router that the project does not mount.
    """
    mounted = _mounted_apis()
    if _is_api(router_or_api):
        return router_or_api, mounted.get(router_or_api, "")
    for api, root in mounted.items():
        for prefix, router in _routers(api):
            # The test client's paths have no place for a variable in the prefix.
            if router is router_or_api and "{" not in prefix:
                return api, f"{root}/{prefix.strip('/')}".rstrip("/")
    return None, ""


def _is_api(thing: object) -> bool:
    return isinstance(thing, sys.modules["ninja"].NinjaAPI)


def _generate(api: Any, prefix: str) -> Generated:
    base, prefix = (prefix, "") if "*" in prefix else ("", prefix)
    routes = [path for _, router in _routers(api) for path in router.path_operations]
    return Generated(api.get_openapi_schema(path_prefix=f"{prefix}/"), [base], routes)


def _routers(api: Any) -> list[tuple[str, Any]]:
    if hasattr(api, "_get_bound_routers"):
        return [(bound.prefix, bound.template) for bound in api._get_bound_routers()]
    return list(api._routers)


def _mounted_apis() -> dict[Any, str]:
    """Return each API in the project's URLconf with its path, in which `*` stands for a variable."""
    urlconf = getattr(sys.modules["django.conf"].settings, "ROOT_URLCONF", None)
    return _apis_of(import_module("django.urls").get_resolver(urlconf)) if urlconf else {}


@lru_cache(8)
def _apis_of(resolver: Any) -> dict[Any, str]:
    return dict(_apis_under(resolver, ""))


def _apis_under(resolver: Any, prefix: str) -> Iterator[tuple[Any, str]]:
    for entry in resolver.url_patterns:
        if not hasattr(entry, "url_patterns"):
            if entry.name == "api-root" and (api := getattr(entry.callback, "keywords", {}).get("api")):
                yield api, f"/{prefix}".rstrip("/")
        else:
            yield from _apis_under(entry, prefix + _VARIABLE.sub("*", str(entry.pattern).lstrip("^")))
