from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.cors_cache"
# For each kind: its area, its subject class and the observer that draws it from traffic.
_KINDS = {
    "cors": ("cors", "Cors", "CorsObserver"),
    "cors_url": ("cors", "CorsUrl", "CorsUrlObserver"),
    "caching": ("cache", "Caching", "CacheObserver"),
    "reuse": ("cache", "Reuse", "CacheObserver"),
    "variant": ("cache", "Variant", "CacheObserver"),
    "precondition": ("cache", "Precondition", "CacheObserver"),
    "not_modified": ("cache", "NotModified", "NotModifiedObserver"),
    "representation": ("cache", "Representation", "RepresentationObserver"),
}
_TOOLS = ("cache_evaluate", "conditional_evaluate", "cors_evaluate", "cors_simulate_fetch", "vary_match")


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {kind: f"{_HERE}.{area}_subjects:{name}" for kind, (area, name, _) in _KINDS.items()}


@hookimpl
def wireproof_observers() -> dict[str, str]:
    return {kind: f"{_HERE}.{area}_observers:{name}" for kind, (area, _, name) in _KINDS.items()}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {name: f"{_HERE}.tools.catalogue:{name}" for name in _TOOLS}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"http-tools": f"{_HERE}.tools.catalogue:judge_baseline"}
