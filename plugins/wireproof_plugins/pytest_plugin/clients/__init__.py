"""Patches each HTTP client once the suite has imported it. None is imported here."""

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

_TAPPED_BY = {
    "aiohttp.client_reqrep": "for_aiohttp:tap_aiohttp",
    "django.test.client": "for_django:tap_django",
    "httpx": "for_httpx:tap_httpx",
    "httpx2": "for_httpx:tap_httpx",
    "requests.sessions": "for_requests:tap_requests",
    "werkzeug.test": "for_werkzeug:tap_werkzeug",
}


def tap_clients(tap: Tap[Any]) -> Callable[[], None]:
    """Returns what undoes it."""
    undo = ExitStack()

    def patch(owner: Any, name: str, around: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, _wrapped(original, around))
        undo.callback(setattr, owner, name, original)

    def on_import(module: ModuleType) -> None:
        with tap.tolerance:
            resolve_name(f"{__name__}.{_TAPPED_BY[module.__name__]}")(module, tap, patch)

    for name in sorted(_TAPPED_BY.keys() & sys.modules.keys()):
        on_import(sys.modules[name])
    sys.meta_path.insert(0, finder := _Finder(on_import))
    undo.enter_context(suppress(ValueError))  # a test may have replaced the list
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


class _Finder:
    """Finds a client's module as the other finders do, and tells when it has run."""

    def __init__(self, on_import: Callable[[ModuleType], None]) -> None:
        self._on_import = on_import

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _TAPPED_BY:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader:
                    spec.loader = _Loader(spec.loader, self._on_import)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, on_import: Callable[[ModuleType], None]) -> None:
        self._loader, self._on_import = loader, on_import

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._on_import(module)
