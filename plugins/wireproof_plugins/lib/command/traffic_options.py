"""What the commands that read traffic share."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from wireproof_plugins.lib.command.inputs import contract_before_traffic, traffic_argument
from wireproof_plugins.lib.command.options import options
from wireproof_plugins.lib.run.setup import Progress

server_option = click.option(
    "--server", "servers", multiple=True, metavar="URL", help="Where the API was really served. Repeatable."
)
webhook_option = click.option(
    "--webhook",
    "webhooks",
    multiple=True,
    metavar="[NAME=]URL",
    help="Where the API sent this webhook, or all of them. Repeatable.",
)
show_names_option = click.option(
    "--show-names", is_flag=True, help="Print undeclared names in full, even if they may be private."
)
worker_options = options(
    click.option(
        "--jobs", type=click.IntRange(1), metavar="N", help="Worker processes. Default: by size and cores."
    ),
    click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers see the same files."),
)
contract_and_traffic = options(contract_before_traffic, traffic_argument, server_option, worker_options)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows on a terminal, and only for a run of several shards."""
    with ExitStack() as shown:
        bars: list[Any] = []

        def advance(done: int, total: int) -> None:
            if total > 1 and sys.stderr.isatty():
                if not bars:
                    from rich.console import Console
                    from rich.progress import Progress

                    # No refresh thread: workers are forked only while there is no other thread.
                    bar = shown.enter_context(
                        Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
                    )
                    bars.append((bar, bar.add_task("Judging", total=total)))
                bar, task = bars[0]
                bar.update(task, completed=done, refresh=True)

        yield advance
