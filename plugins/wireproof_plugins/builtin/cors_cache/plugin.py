from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.cors_cache"
# For each kind: its subject class, and the observer that draws it from traffic.
_KINDS = {
    "cors": ("cors_subjects:Cors", "cors_observers:CorsObserver"),
    "cors_url": ("cors_subjects:CorsUrl", "cors_observers:CorsUrlObserver"),
    "cors_trust": ("trust:Trust", "trust:TrustObserver"),
    "caching": ("cache_subjects:Caching", "cache_observers:CacheObserver"),
    "reuse": ("cache_subjects:Reuse", "cache_observers:CacheObserver"),
    "variant": ("cache_subjects:Variant", "cache_observers:CacheObserver"),
    "precondition": ("cache_subjects:Precondition", "cache_observers:CacheObserver"),
    "not_modified": ("cache_subjects:NotModified", "cache_observers:NotModifiedObserver"),
    "representation": ("cache_subjects:Representation", "cache_observers:RepresentationObserver"),
    "cache_sharing": ("sharing:Sharing", "sharing:SharingObserver"),
    "cache_negotiation": ("negotiation:Negotiation", "negotiation:NegotiationObserver"),
}
_TOOLS = ("cache_evaluate", "conditional_evaluate", "cors_evaluate", "cors_simulate_fetch", "vary_match")


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {kind: f"{_HERE}.{subject}" for kind, (subject, _) in _KINDS.items()}


@hookimpl
def wireproof_observers() -> dict[str, str]:
    return {kind: f"{_HERE}.{observer}" for kind, (_, observer) in _KINDS.items()}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {name: f"{_HERE}.tools.catalogue:{name}" for name in _TOOLS}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"http-tools": f"{_HERE}.tools.catalogue:judge_baseline"}
