from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {
        "explain": "wireproof_plugins.cli.rules:explain",
        "new-pack": "wireproof_plugins.cli.rules:new_pack",
        "packs": "wireproof_plugins.cli.rules:packs",
        "selftest": "wireproof_plugins.cli.selftest:selftest",
    }
