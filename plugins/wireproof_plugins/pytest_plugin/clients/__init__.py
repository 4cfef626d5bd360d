"""Patches each supported HTTP client once the tests import it. This package imports no client itself."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import wraps
from importlib.machinery import ModuleSpec
from inspect import iscoroutinefunction
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from wireproof_plugins.pytest_plugin.tap import Tap

_PATCHERS = {
    "aiohttp.client_reqrep": "for_aiohttp:tap_aiohttp",
    "django.test.client": "for_django:tap_django",
    "httpx": "for_httpx:tap_httpx",
    "httpx2": "for_httpx:tap_httpx",
    "requests.sessions": "for_requests:tap_requests",
    "werkzeug.test": "for_werkzeug:tap_werkzeug",
}


def tap_clients(tap: Tap[Any]) -> Callable[[], None]:
    """Patch the clients that are imported now or later. Return a function that removes the patches."""
    undo = ExitStack()

    def patch(owner: Any, name: str, around: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, _wrapped(original, around))
        undo.callback(setattr, owner, name, original)

    def on_import(module: ModuleType) -> None:
        with tap.guard:
            resolve_name(f"{__name__}.{_PATCHERS[module.__name__]}")(module, tap, patch)

    for name in sorted(_PATCHERS.keys() & sys.modules.keys()):
        on_import(sys.modules[name])
    sys.meta_path.insert(0, finder := _ClientFinder(on_import))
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


class _ClientFinder:
    """Finds a client's module through the other finders, and wraps its loader."""

    def __init__(self, on_import: Callable[[ModuleType], None]) -> None:
        self._on_import = on_import

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _PATCHERS:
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
