from wireproof import hookimpl

_FORMATS = "html", "json", "junit", "markdown", "sarif", "text"


@hookimpl
def wireproof_formats() -> dict[str, str]:
    return {name: f"wireproof_plugins.reports.{name}:render" for name in _FORMATS}
