"""Registers the subjects, observers and agent tools for CORS and HTTP caching."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.cors_cache"
# For each kind: its subject class, and the observer that builds it from traffic.
_KINDS = {
    "cors": ("cors:Cors", "cors:CorsObserver"),
    "cors_url": ("cors:CorsUrl", "cors:CorsUrlObserver"),
    "cors_trust": ("cors_trust:Trust", "cors_trust:TrustObserver"),
    "caching": ("cache:Caching", "cache:CacheObserver"),
    "reuse": ("cache:Reuse", "cache:CacheObserver"),
    "variant": ("cache:Variant", "cache:CacheObserver"),
    "precondition": ("cache:Precondition", "cache:CacheObserver"),
    "not_modified": ("cache:NotModified", "cache:NotModifiedObserver"),
    "representation": ("cache:Representation", "cache:RepresentationObserver"),
    "cache_sharing": ("cache_keys:Sharing", "cache_keys:SharingObserver"),
    "cache_negotiation": ("cache_keys:Negotiation", "cache_keys:NegotiationObserver"),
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
    return {name: f"{_HERE}.tools:{name}" for name in _TOOLS}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"http-tools": f"{_HERE}.tools:judge_baseline"}
