"""The `wireproof` program. It runs the command that a plugin offers, and turns errors into exit statuses."""

import gc
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from traceback import extract_tb
from typing import cast

import click

from wireproof import Engine, InputError, UnreachableError, WireproofError, __version__, files_read, nearest
from wireproof_plugins.lib.base.forks import cores, processes_allowed
from wireproof_plugins.lib.command.output import warn

EXIT_UNUSABLE, EXIT_INTERNAL, EXIT_UNREACHABLE, EXIT_INTERRUPTED = 2, 3, 4, 130

_JOBS: dict[str, tuple[str, ...]] = {
    "Record and check traffic": ("record", "drift", "audit", "merge"),
    "Read the evidence": ("show", "analyze", "diff"),
    "Work on a contract": ("fix", "learn", "lint", "breaking"),
    "Keep a run for later": ("regress", "replay", "save", "list", "open"),
    "Check a live server": ("surface", "postern"),
    "Write rules": ("packs", "explain", "new-pack", "selftest"),
    "Serve agents": ("mcp", "ask"),
}
"""The sections of `--help`, and the commands in each."""


class _PluginCommands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not (args or ctx.resilient_parsing):  # click 8.1 would exit 0, which a CI job takes for a pass.
            click.echo(ctx.get_help(), err=True)
            ctx.exit(EXIT_UNUSABLE)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(ctx.obj.commands.usable()[0])

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = ctx.obj.commands.usable()[0]
        listed = {name for names in _JOBS.values() for name in names}
        for job, names in (_JOBS | {"From plugins": tuple(sorted(commands.keys() - listed))}).items():
            rows = [
                (name.ljust(10), commands[name].get_short_help_str(90)) for name in names if name in commands
            ]
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in ctx.obj.commands:
            if ctx.resilient_parsing:  # the shell is completing a line
                return None
            ctx.fail(f"no command is named '{cmd_name}'{nearest(cmd_name, ctx.obj.commands)}")
        return cast(click.Command, ctx.obj.commands[cmd_name])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(click.Context(command, ctx, name, **command.context_settings), rest)
        return name, command, rest


def _refuse_repeats(context: click.Context, arguments: list[str]) -> None:
    """Refuse an option that takes one value and is given twice. Click would silently keep the last."""
    _, _, given = context.command.make_parser(context).parse_args(list(arguments))
    for option, times in Counter(given).items():
        if (
            times > 1
            and isinstance(option, click.Option)
            and not (option.multiple or option.is_flag or option.count)
        ):
            context.fail(f"{max(option.opts, key=len)} takes one value, and is given {times} times")


@click.group(
    cls=_PluginCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="wireproof %(version)s")
def wireproof() -> None:
    """Prove, from evidence, whether an API keeps its promises.

    A contract is an OpenAPI document. Traffic is a file of recorded HTTP calls, such as a HAR. The gate is
    the test that decides whether a run passes.

    \b
    Exit status: 0 the gate passed, 1 it tripped, 2 unusable input,
    3 the run itself broke, 4 a live server could not be reached.

    \b
    To complete commands in bash (for zsh, use zsh_source):
    eval "$(_WIREPROOF_COMPLETE=bash_source wireproof)"
    """


def run_program() -> int:
    reading = files_read.set(set())
    allowing = processes_allowed.set(cores())
    try:
        engine = Engine()
        for problem in engine.problems:
            warn(problem)
        # On Windows click expands `*` and `%NAME%`, as a shell would. What follows `--` must stay as it is.
        status = wireproof.main(
            prog_name="wireproof", obj=engine, standalone_mode=False, windows_expand_args="--" not in sys.argv
        )
        return int(status or 0)
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        return EXIT_UNUSABLE
    except (click.Abort, KeyboardInterrupt):
        return EXIT_INTERRUPTED
    except WireproofError as error:
        warn(str(error))
        if isinstance(error, UnreachableError):
            return EXIT_UNREACHABLE
        return EXIT_UNUSABLE if isinstance(error, InputError) else EXIT_INTERNAL
    except Exception as error:
        # The exception's own message may quote traffic, so only its type and place are shown.
        frames = extract_tb(error.__traceback__)[-3:]
        trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        warn(f"internal error, please report it: {type(error).__name__} at {trail}")
        return EXIT_INTERNAL
    finally:
        files_read.reset(reading)
        processes_allowed.reset(allowing)


@contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Pause the garbage collector, which would only rescan millions of objects that are needed to the end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # With the next line, this makes them old, so that no collection is due at once.
        gc.unfreeze()
        gc.enable()
