"""`mcp` and `ask`: the agent tools over stdio, and from a shell."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from wireproof import Engine, InputError, read_text
from wireproof_plugins.builtin.agent.server import Server
from wireproof_plugins.lib.base.json_text import dump_json
from wireproof_plugins.lib.command.options import FILE
from wireproof_plugins.lib.command.output import emit
from wireproof_plugins.lib.tools.calls import call, parse_json


@click.command()
@click.pass_obj
def mcp(engine: Engine) -> None:
    """Serve the agent tools to an MCP client over stdio."""
    server = Server(engine)
    for line in filter(bytes.strip, sys.stdin.buffer):
        with redirect_stdout(sys.stderr):  # a plugin's print must not reach the client
            reply = server.answer(line)
        if reply:
            emit(json.dumps(reply, separators=(",", ":")) + "\n")


@click.command()
@click.argument("name", metavar="TOOL")
@click.argument("file", type=FILE, default="-")
@click.pass_obj
def ask(engine: Engine, name: str, file: Path) -> None:
    """Call one agent tool, with JSON arguments from FILE or stdin."""
    tool = engine.tools[name]
    source, data = ("stdin", sys.stdin.buffer.read()) if str(file) == "-" else (file, read_text(file))
    try:
        arguments = parse_json(data)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    with redirect_stdout(sys.stderr):
        answer = call(engine, tool, arguments)
    emit(dump_json(answer.payload))
    if answer.is_error:
        raise InputError(answer.payload["error"]["detail"])
