"""The built-in packs: each folder here that has a `pack.yaml`."""

from pathlib import Path

from wireproof import hookimpl


@hookimpl
def wireproof_packs() -> dict[str, Path]:
    folders = (manifest.parent for manifest in Path(__file__).parent.glob("*/pack.yaml"))
    return {folder.name.replace("_", "-"): folder for folder in folders}
