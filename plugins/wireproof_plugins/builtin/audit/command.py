"""Defines the command `wireproof audit`."""

from typing import Any

import click

from wireproof import Engine
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers, shard_option
from wireproof_plugins.lib.command.inputs import (
    progress_bar,
    show_names_option,
    traffic_argument,
    worker_options,
)
from wireproof_plugins.lib.command.options import pack_option
from wireproof_plugins.lib.run.functions import audit as audit_traffic


@click.command()
@traffic_argument
@pack_option
@show_names_option
@worker_options
@shard_option
@delivers
@click.pass_obj
def audit(
    engine: Engine,
    /,
    traffic: tuple[str, ...],
    packs: tuple[str, ...],
    delivery: Delivery,
    **choices: Any,
) -> int:
    """Find CORS and caching mistakes in recorded traffic.

    TRAFFIC is a HAR file, a cassette, a Postman collection, a JSON log, a folder of them, or - for stdin. No
    OpenAPI document is needed.
    """
    with progress_bar() as progress:
        report = audit_traffic(*traffic, packs=packs, engine=engine, progress=progress, **choices)
    return delivery.deliver(report)
