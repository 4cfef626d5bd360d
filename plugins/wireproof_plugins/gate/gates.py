"""The gates that `--fail-on` chooses from."""

from collections.abc import Callable, Collection

from wireproof import InputError, Report, nearest

GATES: dict[str, Callable[[Report], bool]] = {
    "any": lambda report: any(found.gate is None for found in report.failures),
    "regressions": lambda report: any(found.gate is None and not found.accepted for found in report.failures),
    "drift": lambda report: any(found.gate == "drift" for found in report.failures),
    "indeterminate": lambda report: report.in_doubt,
}


def choose_gates(names: Collection[str], *, has_baseline: bool) -> tuple[str, ...]:
    for name in names:
        if name not in GATES:
            raise InputError(f"--fail-on takes {', '.join(GATES)}, not '{name}'{nearest(name, GATES)}")
        if name in ("regressions", "drift") and not has_baseline:
            raise InputError(f"--fail-on {name} needs a --baseline to compare with")
    return tuple(sorted(set(names))) or (("regressions",) if has_baseline else ("any",))
