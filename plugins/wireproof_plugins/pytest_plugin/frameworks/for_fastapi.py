"""Finds a FastAPI app's contract, and the calls whose authentication a test has overridden."""

import sys
from collections.abc import Hashable, Iterator
from functools import lru_cache, partial
from typing import Any

from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, Patch, Tap

__tracebackhide__ = True
# What a route adds to the contract, besides its function and its dependencies.
_ROUTE_SETTINGS = "path", "methods", "include_in_schema", "status_code", "responses", "tags", "deprecated"
_APP_SETTINGS = "title", "version", "description", "servers", "openapi_version"


def tap_fastapi(fastapi: Any, tap: Tap[Any], patch: Patch) -> None:
    async def serve(original: Any, app: Any, scope: Any, receive: Any, send: Any) -> None:
        with tap.guard:
            if tap.finds_apps and (tapped := tap.call_of_scope(scope)):
                base = (app.root_path or scope.get("root_path", "")).rstrip("/")
                identity = base, _identity(app, len(app.routes))
                tapped.app = CalledApp(app, identity, partial(_generate, app, base))
                tapped.is_documented = partial(_is_documented, scope)
        await original(app, scope, receive, send)

    async def solve_dependencies(original: Any, **options: Any) -> Any:
        with tap.guard:
            overrides = getattr(options.get("dependency_overrides_provider"), "dependency_overrides", None)
            if overrides and (tapped := tap.call_of_scope(getattr(options["request"], "scope", {}))):
                tapped.bypasses_authentication |= _overrides_security(options["dependant"], overrides)
        return await original(**options)

    patch(fastapi.FastAPI, "__call__", serve)
    patch(fastapi.routing, "solve_dependencies", solve_dependencies)


def _generate(app: Any, base: str) -> Generated:
    cached = app.openapi_schema
    try:
        document = app.openapi()
    finally:
        app.openapi_schema = cached  # A later test may change the app, and then ask for its contract.
    servers = document.get("servers", [])
    # The app does the same when it serves its contract.
    if base and app.root_path_in_servers and all(server.get("url") != base for server in servers):
        document = document | {"servers": [{"url": base}, *servers]}
    return document, [base, ""]  # Behind a proxy that strips the base path, calls come without it.


@lru_cache(8)
def _identity(app: Any, _route_count: int) -> Hashable:
    """Return what an app's contract is made from, so that a factory's apps need only one generated."""
    walk = getattr(sys.modules["fastapi.routing"], "iter_route_contexts", iter)
    routes = (
        (
            route.endpoint,
            *(dependency.dependency for dependency in route.dependencies),
            repr([getattr(route, name) for name in _ROUTE_SETTINGS]),
            id(route.response_model),
        )
        for route in walk(app.routes)
        if getattr(route, "response_class", None)
    )
    settings = repr([getattr(app, name) for name in _APP_SETTINGS])
    try:
        return type(app), vars(app).get("openapi"), settings, frozenset(routes)
    except TypeError:  # A dependency need not be hashable.
        return app, _route_count


def _is_documented(scope: dict[str, Any]) -> bool | None:
    if "endpoint" not in scope:
        return None
    route = scope.get("fastapi", {}).get("effective_route_context") or scope.get("route")
    if not (route and getattr(route, "response_class", None) and route.include_in_schema):
        return False
    return True if scope["method"] in route.methods else None


def _overrides_security(route: Any, overrides: dict[Any, Any]) -> bool:
    """True if an override keeps one of the route's dependencies from asking for credentials."""
    dependant_of = sys.modules["fastapi.dependencies.utils"].get_dependant
    return any(
        _needs_credentials(real) and not _needs_credentials(dependant_of(path="", call=overrides[real.call]))
        for real in _dependants(route)
        if real.call in overrides
    )


def _needs_credentials(dependant: Any) -> bool:
    scheme = sys.modules["fastapi.security.base"].SecurityBase
    return any(isinstance(part.call, scheme) for part in _dependants(dependant))


def _dependants(dependant: Any) -> Iterator[Any]:
    """Yield a route or a dependency, and all that it depends on."""
    yield dependant
    for dependency in dependant.dependencies:
        yield from _dependants(dependency)
