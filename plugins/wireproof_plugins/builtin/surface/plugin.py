"""Registers `surface` and `diff`, with their subjects, agent tool and pipeline."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.surface"


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {
        "mcp_server": f"{_HERE}.subjects:ServerFacts",
        "mcp_listing": f"{_HERE}.subjects:Listing",
        "mcp_item": f"{_HERE}.subjects:ItemFacts",
        "mcp_schema": f"{_HERE}.subjects:SchemaFacts",
        "mcp_text": f"{_HERE}.subjects:OfferText",
    }


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"surface": f"{_HERE}.comparison:pipeline"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"surface": f"{_HERE}.command:surface", "diff": f"{_HERE}.diff_command:diff"}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_diff": f"{_HERE}.diff_tool:wireproof_diff"}
