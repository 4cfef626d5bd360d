"""Runs `python -m wireproof`. The command is a plugin, so core finds it by its entry point."""

from wireproof.entry_points import entry_points

if __name__ == "__main__":
    next(point for point in entry_points("console_scripts") if point.name == "wireproof").load()()
