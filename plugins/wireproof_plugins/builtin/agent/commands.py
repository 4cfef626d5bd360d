"""The `mcp` command, which serves the agent tools over stdio, and `ask`, which calls one from a shell."""

import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from textwrap import fill, indent
from typing import BinaryIO

import click

from wireproof import Engine, InputError, Tool, read_text
from wireproof_plugins.builtin.agent.server import ToolServer
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.config import Config
from wireproof_plugins.lib.command.options import FILE
from wireproof_plugins.lib.command.output import emit, warn
from wireproof_plugins.lib.tools.calls import CONFIG_VARIABLE, call, parse_json


@click.command()
@click.option(
    "--config",
    type=FILE,
    metavar="FILE",
    help="Settings. Default: wireproof.yaml in the first folder of WIREPROOF_ROOTS, or in the current one.",
)
@click.pass_obj
def mcp(engine: Engine, config: Path | None) -> None:
    """Serve the agent tools to an MCP client over stdio."""
    if config:
        Config(engine, config)  # Whoever starts the server sees a mistake in the file at once.
        os.environ[CONFIG_VARIABLE] = str(config.absolute())
    server = ToolServer(engine)
    for line in filter(bytes.strip, _stdin()):
        with redirect_stdout(sys.stderr):  # What a plugin prints must not reach the client.
            reply = server.answer(line)
        if reply:
            emit(json.dumps(reply, separators=(",", ":")) + "\n")


@click.command()
@click.argument("name", metavar="[TOOL]", required=False)
@click.argument("file", type=FILE, default="-")
@click.pass_obj
def ask(engine: Engine, name: str | None, file: Path) -> None:
    """Call one agent tool, with JSON arguments from FILE or stdin. With no TOOL, list them."""
    if name is None:
        tools, problems = engine.tools.usable()
        for problem in problems:
            warn(problem)
        emit("\n".join(_describe_tool(*named_tool) for named_tool in tools.items()))
        return
    tool = engine.tools[name]
    source, data = ("stdin", _stdin().read()) if str(file) == "-" else (file, read_text(file))
    try:
        arguments = parse_json(data)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    with redirect_stdout(sys.stderr):
        answer = call(engine, tool, arguments)
    emit(dump_json(answer.payload))
    if answer.is_error:
        raise InputError(answer.payload["error"]["detail"])


def _stdin() -> BinaryIO:
    if sys.stdin is None:
        raise InputError("stdin is closed")
    return sys.stdin.buffer


def _describe_tool(name: str, tool: Tool) -> str:
    """Describe a tool for the list that `ask` prints. Optional arguments are in brackets."""
    required = tool.input_schema.get("required", ())
    arguments = (
        argument if argument in required else f"[{argument}]"
        for argument in tool.input_schema.get("properties", ())
    )
    heading, description = visible(" ".join((name, *arguments))), fill(visible(tool.description), 100)
    return f"{heading}\n{indent(description, '  ')}\n"
