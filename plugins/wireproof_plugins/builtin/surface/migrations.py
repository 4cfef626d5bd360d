"""Handles the surface baselines that earlier releases stored.

The client of release 0.1.0 declared no capability, so its baselines have no `client` key. They are read
as an empty list, and the server is asked in the same way again, so that the two recordings compare.
"""

from wireproof_plugins.builtin.surface.servers import Surface
from wireproof_plugins.lib.command.output import warn


def warn_of_missing_capabilities(approved: Surface) -> None:
    """Tell the user if the baseline was recorded by a client that a server may have shown less."""
    if approved.is_live and not approved.client:
        warn(
            "the baseline's client declared no capability, so tools that need one go unseen; "
            "write it again without --baseline"
        )
