"""Common kinds of `Unknown`, and the next steps that a report gives for them."""

from wireproof import Unknown

RECORD_WITHOUT_CACHE = "Turn off the browser's cache, and record again"


class Unrecorded(Unknown, frozen=True, kw_only=True):
    """Evidence that was on the wire, and that the recorder dropped or changed."""

    fix: str = "Record the call again with a tool that keeps all of it, such as `wireproof record`"


class Unsupported(Unknown, frozen=True, kw_only=True):
    """Evidence that is there, and that wireproof cannot judge."""

    fix: str = "This is a limit of wireproof. If the check matters to you, make it in a test of your own"
