"""The public names outside the core: the traffic commands as functions, and what traffic plugins build on."""

from wireproof_plugins.drift.run import analyze, drift
from wireproof_plugins.text import visible
from wireproof_plugins.traffic.audit import audit
from wireproof_plugins.traffic.exchange import Exchange, Malformed, Message, split_url
from wireproof_plugins.traffic.names import printable_name
from wireproof_plugins.traffic.observer import Observer
from wireproof_plugins.traffic.readers.reader import Reader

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
