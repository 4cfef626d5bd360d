"""Offers the report formats other than `text` and `json`."""

from wireproof import hookimpl

_FORMATS = "github", "gitlab", "html", "junit", "markdown", "sarif"


@hookimpl
def wireproof_formats() -> dict[str, str]:
    return {name: f"wireproof_plugins.builtin.formats.{name}:render" for name in _FORMATS}
