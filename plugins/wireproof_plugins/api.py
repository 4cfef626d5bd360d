"""The public names outside the core. Each is imported when it is first used, so a plugin loads quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wireproof_plugins.lib.base.names import is_ordinary as is_ordinary
    from wireproof_plugins.lib.base.names import printable_media_type as printable_media_type
    from wireproof_plugins.lib.base.names import printable_name as printable_name
    from wireproof_plugins.lib.base.text import visible as visible
    from wireproof_plugins.lib.base.vocabulary import looks_generated as looks_generated
    from wireproof_plugins.lib.command.causes import Cause as Cause
    from wireproof_plugins.lib.command.causes import Digest as Digest
    from wireproof_plugins.lib.command.causes import Kind as Kind
    from wireproof_plugins.lib.command.config import Config as Config
    from wireproof_plugins.lib.command.delivery import Delivery as Delivery
    from wireproof_plugins.lib.command.delivery_options import delivers as delivers
    from wireproof_plugins.lib.command.gates import GateResult as GateResult
    from wireproof_plugins.lib.command.inputs import contract_and_traffic as contract_and_traffic
    from wireproof_plugins.lib.command.options import FILE as FILE
    from wireproof_plugins.lib.command.options import config_option as config_option
    from wireproof_plugins.lib.command.options import output_option as output_option
    from wireproof_plugins.lib.command.options import pack_option as pack_option
    from wireproof_plugins.lib.command.output import emit as emit
    from wireproof_plugins.lib.command.output import warn as warn
    from wireproof_plugins.lib.fixing.case import Case as Case
    from wireproof_plugins.lib.fixing.edits import Append as Append
    from wireproof_plugins.lib.fixing.edits import Drop as Drop
    from wireproof_plugins.lib.fixing.edits import Edit as Edit
    from wireproof_plugins.lib.fixing.edits import Put as Put
    from wireproof_plugins.lib.fixing.edits import Remove as Remove
    from wireproof_plugins.lib.fixing.edits import UnfixableError as UnfixableError
    from wireproof_plugins.lib.http.exchange import Exchange as Exchange
    from wireproof_plugins.lib.http.exchange import Malformed as Malformed
    from wireproof_plugins.lib.http.exchange import Message as Message
    from wireproof_plugins.lib.http.exchange import split_url as split_url
    from wireproof_plugins.lib.http.streaming import EventReader as EventReader
    from wireproof_plugins.lib.http.streaming import ServerSentEvent as ServerSentEvent
    from wireproof_plugins.lib.http.syntax import parse_content_type as parse_content_type
    from wireproof_plugins.lib.http.syntax import split_list as split_list
    from wireproof_plugins.lib.openapi.overlays import Overlaid as Overlaid
    from wireproof_plugins.lib.run.conclude import Conclusion as Conclusion
    from wireproof_plugins.lib.run.coverage import Coverage as Coverage
    from wireproof_plugins.lib.run.functions import analyze as analyze
    from wireproof_plugins.lib.run.functions import audit as audit
    from wireproof_plugins.lib.run.functions import drift as drift
    from wireproof_plugins.lib.run.functions import live_run as live_run
    from wireproof_plugins.lib.run.pipeline import LiveRun as LiveRun
    from wireproof_plugins.lib.run.setup import Collector as Collector
    from wireproof_plugins.lib.subjects.placement import Placement as Placement
    from wireproof_plugins.lib.traffic.captures import open_captures as open_captures
    from wireproof_plugins.lib.traffic.observer import Gap as Gap
    from wireproof_plugins.lib.traffic.observer import Observer as Observer
    from wireproof_plugins.lib.traffic.readers.reader import Reader as Reader
    from wireproof_plugins.lib.traffic.recorders import Capture as Capture

_NAMES_BY_MODULE = {
    "wireproof_plugins.lib.base.names": ("is_ordinary", "printable_media_type", "printable_name"),
    "wireproof_plugins.lib.base.text": ("visible",),
    "wireproof_plugins.lib.base.vocabulary": ("looks_generated",),
    "wireproof_plugins.lib.command.causes": ("Cause", "Digest", "Kind"),
    "wireproof_plugins.lib.command.config": ("Config",),
    "wireproof_plugins.lib.command.delivery": ("Delivery",),
    "wireproof_plugins.lib.command.delivery_options": ("delivers",),
    "wireproof_plugins.lib.command.gates": ("GateResult",),
    "wireproof_plugins.lib.command.inputs": ("contract_and_traffic",),
    "wireproof_plugins.lib.command.options": ("FILE", "config_option", "output_option", "pack_option"),
    "wireproof_plugins.lib.command.output": ("emit", "warn"),
    "wireproof_plugins.lib.fixing.case": ("Case",),
    "wireproof_plugins.lib.fixing.edits": ("Append", "Drop", "Edit", "Put", "Remove", "UnfixableError"),
    "wireproof_plugins.lib.http.exchange": ("Exchange", "Malformed", "Message", "split_url"),
    "wireproof_plugins.lib.http.streaming": ("EventReader", "ServerSentEvent"),
    "wireproof_plugins.lib.http.syntax": ("parse_content_type", "split_list"),
    "wireproof_plugins.lib.openapi.overlays": ("Overlaid",),
    "wireproof_plugins.lib.run.conclude": ("Conclusion",),
    "wireproof_plugins.lib.run.coverage": ("Coverage",),
    "wireproof_plugins.lib.run.functions": ("analyze", "audit", "drift", "live_run"),
    "wireproof_plugins.lib.run.pipeline": ("LiveRun",),
    "wireproof_plugins.lib.run.setup": ("Collector",),
    "wireproof_plugins.lib.subjects.placement": ("Placement",),
    "wireproof_plugins.lib.traffic.captures": ("open_captures",),
    "wireproof_plugins.lib.traffic.observer": ("Gap", "Observer"),
    "wireproof_plugins.lib.traffic.readers.reader": ("Reader",),
    "wireproof_plugins.lib.traffic.recorders": ("Capture",),
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:  # a type checker would take any name for a public one
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)

    def __dir__() -> list[str]:
        return __all__
