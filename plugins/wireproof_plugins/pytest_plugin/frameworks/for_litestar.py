"""Finds a Litestar app's contract."""

from functools import partial
from typing import Any

from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, Patch, Tap

__tracebackhide__ = True


def tap_litestar(module: Any, tap: Tap[Any], patch: Patch) -> None:
    async def serve(original: Any, app: Any, scope: Any, receive: Any, send: Any) -> None:
        with tap.guard:
            if app.openapi_config and (tapped := tap.call_of_scope(scope)):
                base = scope.get("root_path", "").rstrip("/")
                tapped.app = CalledApp(app, (app, len(app.routes), base), partial(_generate, app, base))
                tapped.is_documented = partial(_is_documented, scope, scope["path"].removeprefix(base))
        await original(app, scope, receive, send)

    patch(module.Litestar, "__call__", serve)


def _generate(app: Any, base: str) -> Generated:
    return Generated(app.openapi_schema.to_schema(), [base, ""], [route.path for route in app.routes])


def _is_documented(scope: dict[str, Any], sent_path: str) -> bool | None:
    if not (handler := scope.get("route_handler")):
        return None
    if not (hasattr(handler, "resolve_include_in_schema") and handler.resolve_include_in_schema()):
        return False
    return True if sent_path == scope["path"] else None  # Litestar also serves a path with spare slashes.
