"""Runs `python -m wireproof`. The command is a plugin, so core finds it by its entry point."""

from importlib.metadata import distribution

if __name__ == "__main__":
    distribution("wireproof").entry_points.select(group="console_scripts")["wireproof"].load()()
