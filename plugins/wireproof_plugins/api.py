"""The public names outside the core. Each is imported when it is first used, so a plugin loads quickly."""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wireproof_plugins.lib.base.names import is_ordinary, printable_media_type, printable_name
    from wireproof_plugins.lib.base.text import visible
    from wireproof_plugins.lib.base.vocabulary import looks_generated
    from wireproof_plugins.lib.command.causes import Cause, Digest, Kind
    from wireproof_plugins.lib.command.config import Config
    from wireproof_plugins.lib.command.delivery import Delivery
    from wireproof_plugins.lib.command.delivery_options import delivers
    from wireproof_plugins.lib.command.gates import GateResult
    from wireproof_plugins.lib.command.inputs import contract_and_traffic
    from wireproof_plugins.lib.command.options import FILE, config_option, output_option, pack_option
    from wireproof_plugins.lib.command.output import emit, warn
    from wireproof_plugins.lib.fixing.case import Case
    from wireproof_plugins.lib.fixing.edits import Append, Drop, Edit, Put, Remove, UnfixableError
    from wireproof_plugins.lib.http.exchange import Exchange, Malformed, Message, split_url
    from wireproof_plugins.lib.http.streaming import EventReader, ServerSentEvent
    from wireproof_plugins.lib.http.syntax import parse_content_type, split_list
    from wireproof_plugins.lib.openapi.overlays import Overlaid
    from wireproof_plugins.lib.run.conclude import Conclusion
    from wireproof_plugins.lib.run.coverage import Coverage
    from wireproof_plugins.lib.run.functions import analyze, audit, drift, live_run
    from wireproof_plugins.lib.run.pipeline import LiveRun
    from wireproof_plugins.lib.run.setup import Collector
    from wireproof_plugins.lib.subjects.placement import Placement
    from wireproof_plugins.lib.traffic.captures import open_captures
    from wireproof_plugins.lib.traffic.observer import Gap, Observer
    from wireproof_plugins.lib.traffic.readers.reader import Reader
    from wireproof_plugins.lib.traffic.recorders import Capture

__all__ = [
    "FILE",
    "Append",
    "Capture",
    "Case",
    "Cause",
    "Collector",
    "Conclusion",
    "Config",
    "Coverage",
    "Delivery",
    "Digest",
    "Drop",
    "Edit",
    "EventReader",
    "Exchange",
    "Gap",
    "GateResult",
    "Kind",
    "LiveRun",
    "Malformed",
    "Message",
    "Observer",
    "Overlaid",
    "Placement",
    "Put",
    "Reader",
    "Remove",
    "ServerSentEvent",
    "UnfixableError",
    "analyze",
    "audit",
    "config_option",
    "contract_and_traffic",
    "delivers",
    "drift",
    "emit",
    "is_ordinary",
    "live_run",
    "looks_generated",
    "open_captures",
    "output_option",
    "pack_option",
    "parse_content_type",
    "printable_media_type",
    "printable_name",
    "split_list",
    "split_url",
    "visible",
    "warn",
]


@cache
def _homes() -> dict[str, str]:
    """The module of each name, as the imports above tell a type checker."""
    nodes = ast.walk(ast.parse(Path(__file__).read_bytes()))
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom))
    return {name.name: str(each.module) for each in imports for name in each.names}


if not TYPE_CHECKING:  # a type checker would take any name for a public one

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_homes()[name]), name)

    def __dir__() -> list[str]:
        return __all__
