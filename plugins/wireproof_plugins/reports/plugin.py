from wireproof import hookimpl


@hookimpl
def wireproof_formats() -> dict[str, str]:
    return {name: f"wireproof_plugins.reports.{name}:render" for name in ("json", "text")}
