"""Finds the contract that a Connexion app serves, with its arguments filled in."""

import json
from functools import partial
from typing import Any

from wireproof_plugins.pytest_plugin.tap import CalledApp, Generated, Patch, Tap

__tracebackhide__ = True


def tap_connexion(module: Any, tap: Tap[Any], patch: Patch) -> None:
    async def serve(original: Any, app: Any, scope: Any, receive: Any, send: Any) -> None:
        with tap.guard:
            if app.apis and (tapped := tap.call_of_scope(scope)):
                root = scope.get("root_path", "").rstrip("/")
                api = _api_serving(app.apis, scope["path"].removeprefix(root))
                tapped.app = CalledApp(app, (api, root), partial(_generate, api, root))
                tapped.is_documented = lambda: None
        await original(app, scope, receive, send)

    patch(module.ConnexionMiddleware, "__call__", serve)


def _base_of(api: Any) -> str:
    return str(api.specification.base_path if api.base_path is None else api.base_path).rstrip("/")


def _api_serving(apis: list[Any], path: str) -> Any:
    """Return the API whose base path fits best. Of several under one base, the path's first word decides."""

    def fit(api: Any) -> tuple[bool, int, bool]:
        base = _base_of(api)
        first = path.removeprefix(base).split("/")[:2]
        declares_it = any(declared.split("/")[:2] == first for declared in api.specification["paths"])
        return f"{path}/".startswith(f"{base}/"), len(base), declares_it

    return max(apis, key=fit) if len(apis) > 1 else apis[0]


def _generate(api: Any, root: str) -> Generated:
    specification, base = api.specification, _base_of(api)
    if base != specification.base_path:
        specification = specification.with_base_path(base)
    text = json.dumps(specification.raw, default=str)
    # A reference to another file would lead nowhere from a copy, so then the resolved contract is taken.
    is_one_file = text.count('"$ref": "') == text.count('"$ref": "#')
    return Generated(specification.raw if is_one_file else specification.spec, [root + base, base])
