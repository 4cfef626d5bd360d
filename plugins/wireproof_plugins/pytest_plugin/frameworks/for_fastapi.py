"""Finds a FastAPI app's contract, and the calls whose authentication a test has overridden."""

import json
import sys
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, Patch, Tap

__tracebackhide__ = True
# What a route adds to the contract, besides its function, its dependencies and its model.
_ROUTE_SETTINGS = "path", "methods", "include_in_schema", "status_code", "responses", "openapi_extra"
_APP_SETTINGS = "title", "version", "description", "servers", "openapi_version"


def tap_fastapi(fastapi: Any, tap: Tap[Any], patch: Patch) -> None:
    async def serve(original: Any, app: Any, scope: Any, receive: Any, send: Any) -> None:
        with tap.guard:
            if tap.finds_apps and (tapped := tap.call_of_scope(scope)):
                base = _base_of(app, scope) or _litestar_mount(scope, tapped.route[1])
                # A `root_path` that one test's client gives says nothing of where the app is served.
                is_own = bool(app.root_path or scope.keys() & {"endpoint", "litestar_app"})
                identity = base, is_own, _identity(app, len(app.routes))
                tapped.app = CalledApp(app, identity, partial(_generate, app, base, is_own_base=is_own))
                tapped.is_documented = partial(_is_documented, scope, scope.get("endpoint"))
        await original(app, scope, receive, send)

    async def solve_dependencies(original: Any, **options: Any) -> Any:
        with tap.guard:
            overrides = getattr(options.get("dependency_overrides_provider"), "dependency_overrides", None)
            if overrides and (tapped := tap.call_of_scope(getattr(options["request"], "scope", {}))):
                tapped.bypasses_authentication |= _overrides_security(options["dependant"], overrides)
        return await original(**options)

    patch(fastapi.FastAPI, "__call__", serve)
    patch(fastapi.routing, "solve_dependencies", solve_dependencies)


def _base_of(app: Any, scope: dict[str, Any]) -> str:
    """Return the path under which the app is served, with `*` for each variable of its mount."""
    values = set(map(str, scope.get("path_params", {}).values()))
    segments = (app.root_path or scope.get("root_path", "")).rstrip("/").split("/")
    return "/".join("*" if segment in values else segment for segment in segments)


def _litestar_mount(scope: dict[str, Any], sent_path: str) -> str:
    """Litestar cuts its mount from the path, and does not put it in `root_path`."""
    return sent_path.rstrip("/").removesuffix(scope["path"].rstrip("/")) if "litestar_app" in scope else ""


def _generate(app: Any, base: str, *, is_own_base: bool) -> Generated:
    cached = app.openapi_schema
    try:
        document = _with_stable_ids(app.openapi(), _routes(app))
    finally:
        app.openapi_schema = cached  # A later test may change the app, and then ask for its contract.
    servers = document.get("servers", [])
    # The app does the same when it serves its contract.
    is_listed = any(server.get("url") == base for server in servers)
    if is_own_base and base and "*" not in base and app.root_path_in_servers and not is_listed:
        document = document | {"servers": [{"url": base}, *servers]}
    # Behind a proxy that strips the base path, calls come without it.
    return Generated(document, [base, ""], [route.path for route in _routes(app)])


def _with_stable_ids(document: Any, routes: list[Any]) -> Any:
    """FastAPI names a route of several methods after any one, which differs by process. Take the first."""
    text = json.dumps(document, default=str)
    for route in routes:
        if len(route.methods) > 1 and not route.operation_id:
            stem, _, method = route.unique_id.rpartition("_")
            if method.upper() in route.methods:
                stable = f"{stem}_{min(route.methods).lower()}"
                text = text.replace(f'{route.unique_id}"', f'{stable}"')
                text = text.replace(f'{_as_title(route.unique_id)}"', f'{_as_title(stable)}"')
    return json.loads(text)


def _as_title(name: str) -> str:
    return name.title().replace("_", " ")


def _routes(app: Any) -> list[Any]:
    """Return the routes that are FastAPI's own, with the settings of the routers that include them."""
    walk = getattr(sys.modules["fastapi.routing"], "iter_route_contexts", iter)
    return [route for route in walk(app.routes) if getattr(route, "response_class", None)]


@lru_cache(8)
def _identity(app: Any, _route_count: int) -> tuple[Any, ...]:
    """Return what an app's contract is made from, so that a factory's apps need only one generated."""
    routes = (
        (
            route.endpoint,
            *(dependency.dependency for dependency in route.dependencies),
            repr([getattr(route, name) for name in _ROUTE_SETTINGS]),
            route.response_model,
        )
        for route in _routes(app)
    )
    settings = repr([getattr(app, name) for name in _APP_SETTINGS])
    try:
        return type(app), vars(app).get("openapi"), settings, frozenset(routes)
    except TypeError:  # A dependency need not be hashable.
        return app, _route_count


def _is_documented(scope: dict[str, Any], mount: object) -> bool | None:
    if scope.get("endpoint") is mount:  # No route of the app took the call.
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
