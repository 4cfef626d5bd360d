"""Patches each supported client and framework once the tests import it. It imports none of them itself."""

import sys
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack, suppress
from functools import wraps
from importlib.machinery import ModuleSpec
from inspect import iscoroutinefunction
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from wireproof_plugins.pytest_plugin.tap import Tap, open_taps

CLIENTS = (
    "httpx, requests, aiohttp, and the test clients of FastAPI, Starlette, Litestar, Connexion, Django, "
    "DRF, django-ninja, Flask and Falcon"
)
FRAMEWORKS = "FastAPI, DRF with drf-spectacular, django-ninja, Litestar or Connexion"
_PATCHERS = {
    "aiohttp.client": "clients.for_aiohttp_mocks:tap_aiohttp_mocks",
    "aiohttp.client_reqrep": "clients.for_aiohttp:tap_aiohttp",
    "django.test.client": "clients.for_django:tap_django",
    "falcon.testing.client": "clients.for_falcon:tap_falcon",
    "fastapi": "frameworks.for_fastapi:tap_fastapi",
    "httpx": "clients.for_httpx:tap_httpx",
    "httpx2": "clients.for_httpx:tap_httpx",
    "ninja.testing.client": "clients.for_ninja:tap_ninja",
    "requests.sessions": "clients.for_requests:tap_requests",
    "werkzeug.test": "clients.for_werkzeug:tap_werkzeug",
}
# These only find an app's contract, so a run that is given one does without them.
_APP_FINDERS = {
    "connexion.middleware.main": "frameworks.for_connexion:tap_connexion",
    "django.core.handlers.base": "frameworks.for_django:tap_django",
    "litestar.app": "frameworks.for_litestar:tap_litestar",
    "ninja.operation": "frameworks.for_ninja:tap_ninja",
    "rest_framework.views": "frameworks.for_django:tap_versioning",
}


def apply_patches(tap: Tap[Any]) -> Callable[[], None]:
    """Patch the modules that are imported now or later. Return a function that removes the patches."""
    patchers = _PATCHERS | (_APP_FINDERS if tap.finds_apps else {})
    undo = ExitStack()

    def patch(owner: Any, name: str, around: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, _wrapped(original, around))
        undo.callback(setattr, owner, name, original)

    def on_import(module: ModuleType) -> None:
        with tap.guard:
            resolve_name(f"{__package__}.{patchers[module.__name__]}")(module, tap, patch)

    for name in sorted(patchers.keys() & sys.modules.keys()):
        on_import(sys.modules[name])
    sys.meta_path.insert(0, finder := _NotifyingFinder(patchers, on_import))
    open_taps.append(tap)
    undo.callback(open_taps.remove, tap)
    undo.enter_context(suppress(ValueError))  # A test may have replaced `sys.meta_path`.
    undo.callback(lambda: sys.meta_path.remove(finder))
    return undo.close


def _wrapped(original: Callable[..., Any], around: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return around(original, *arguments, **options)

    async def call_async(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return await around(original, *arguments, **options)

    return wraps(original)(call_async if iscoroutinefunction(original) else call)


class _NotifyingFinder:
    """Finds each named module through the other finders, and wraps its loader."""

    def __init__(self, names: Container[str], on_import: Callable[[ModuleType], None]) -> None:
        self._names, self._on_import = names, on_import

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader:
                    spec.loader = _NotifyingLoader(spec.loader, self._on_import)  # type: ignore[assignment]
                return spec
        return None


class _NotifyingLoader:
    """Runs a module with its real loader, and then calls `on_import`."""

    def __init__(self, loader: Any, on_import: Callable[[ModuleType], None]) -> None:
        self._loader, self._on_import = loader, on_import

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._on_import(module)
