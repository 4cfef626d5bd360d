"""The public names outside the core: the traffic commands as functions, and what traffic plugins build on."""

from wireproof_plugins.lib.base.names import printable_name
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.http.exchange import Exchange, Malformed, Message, split_url
from wireproof_plugins.lib.matching.audit import audit
from wireproof_plugins.lib.matching.drift import analyze, drift
from wireproof_plugins.lib.traffic.observer import Observer
from wireproof_plugins.lib.traffic.readers.reader import Reader

__all__ = [
    "Exchange",
    "Malformed",
    "Message",
    "Observer",
    "Reader",
    "analyze",
    "audit",
    "drift",
    "printable_name",
    "split_url",
    "visible",
]
