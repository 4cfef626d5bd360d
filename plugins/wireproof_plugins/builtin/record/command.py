"""The `wireproof record` command, which runs the proxy and then reports on the traffic that it saw."""

import asyncio
import gc
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click
from msgspec.structs import replace

from wireproof import Engine, InputError, UnreachableError, WireproofError
from wireproof_plugins.lib.base.storage import FileKind, check_output
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers
from wireproof_plugins.lib.command.inputs import contract_option, server_option, takes_apis, webhook_option
from wireproof_plugins.lib.command.options import FILE, files_among, pack_option
from wireproof_plugins.lib.command.output import warn
from wireproof_plugins.lib.run.api import Contracts

_USUAL_PORT, _ANY_PORT = "8080", "0"
_USUAL_GC_THRESHOLD = 10_000


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.option("--target", "url", required=True, metavar="URL", help="The server to pass requests on to.")
@click.option(
    "--listen",
    metavar="HOST:PORT",
    help=f"Where to listen. Default: 127.0.0.1, on a free port with a COMMAND and on {_USUAL_PORT} without.",
)
@click.option("--tls-cert", type=FILE, metavar="FILE", help="Listen with TLS, using this PEM certificate.")
@click.option(
    "--tls-key", type=FILE, metavar="FILE", help="The certificate's key, if it is in a separate file."
)
@click.option("--har", type=FILE, metavar="FILE", help="Save the calls as a HAR file that only you can read.")
@contract_option
@server_option
@webhook_option
@pack_option
@delivers
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@takes_apis
@click.pass_obj
def record_command(
    engine: Engine,
    /,
    url: str,
    listen: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    har: Path | None,
    contract: Contracts | None,
    servers: Sequence[str],
    webhooks: Sequence[str],
    packs: Sequence[str],
    delivery: Delivery,
    command: Sequence[str],
) -> int:
    """Record or check HTTP calls through a reverse proxy.

    COMMAND, such as your tests, gets the proxy's URL in the environment variable WIREPROOF_PROXY. The proxy
    stops when COMMAND ends. Without a COMMAND, stop the proxy with Ctrl-C.
    """
    # These are imported late, so that listing the commands does not load a network library.
    from wireproof_plugins.builtin.record.proxy import Proxy, listening_socket, tls_context
    from wireproof_plugins.builtin.record.recorder import CallRecorder, start_run
    from wireproof_plugins.builtin.record.target import ProxyTarget

    _check_files(har, contract, delivery)
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    tls = tls_context(tls_cert, tls_key) if tls_cert else None
    target = ProxyTarget(url, delivery.require_in_scope, clients_use_tls=bool(tls))
    run = start_run(target, engine, contract, servers, webhooks, packs) if contract else None
    with listening_socket(listen or (_ANY_PORT if command else _USUAL_PORT)) as listener:
        proxy = Proxy(listener, target, command, tls)
        with closing(CallRecorder(har, run, delivery)) as recorder:
            # Connections leave reference cycles behind, so the collector must run to keep memory flat.
            gc.freeze()
            gc.set_threshold(_USUAL_GC_THRESHOLD)
            is_report_piped = bool(run) and delivery.format != "text" and not delivery.output
            status = asyncio.run(proxy.run(recorder, keep_stdout=is_report_piped))

    if har and not recorder.problem:
        warn(f"wrote {counted(recorder.calls, 'exchange') if recorder.has_written else 'nothing'} to {har}")
    problem: WireproofError | None = None
    if not recorder.calls:
        problem = InputError(f"nothing came through; {proxy.advice}")
    elif not target.was_reached:
        problem = UnreachableError(target.problem)
    if problem and not status:
        raise problem
    if problem:  # COMMAND has failed, so the run fails whatever the report says.
        warn(str(problem))
        delivery = replace(delivery, write_baseline=None, needs_evidence=False)
    try:
        gate_status = delivery.deliver(run.report()) if run else 0
        if recorder.problem:  # Every call was still judged, so the report comes first.
            raise recorder.problem
    except InputError as error:
        if not status:
            raise
        warn(str(error))
    return status or gate_status


def _check_files(har: Path | None, contract: Contracts | None, delivery: Delivery) -> None:
    """Refuse options that give the proxy nothing to do, or a capture that would replace another file."""
    if not (har or contract):
        raise click.UsageError("give --contract to check the traffic, --har to save it, or both")
    if not contract and (delivery.output or delivery.reports or delivery.write_baseline):
        raise click.UsageError("a report needs --contract; to save the traffic itself, use --har")
    if har:
        check_output(
            har, FileKind.CAPTURE, "--har", files_among({"contract": contract})
        )  # Delivery has checked the other outputs.
