"""How the packs that a caller chooses meet those of the config."""

from collections.abc import Sequence

from wireproof import PackChoice


def chosen_packs(chosen: Sequence[str], configured: Sequence[str]) -> tuple[str, ...]:
    """Where the config names packs, those are the default ones that `+NAME` adds to."""
    choices = list(map(PackChoice.parse, chosen))
    if configured and list(chosen) != list(configured) and any(choice.adds for choice in choices):
        return *configured, *(str(choice._replace(adds=False)) for choice in choices)
    return tuple(chosen)
