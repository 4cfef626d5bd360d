"""A server built on the official SDK: `sdk_server.py [--later] [--http [--json]]`."""

import socket
import sys
from typing import Literal

import uvicorn
from mcp.server import MCPServer
from pydantic import BaseModel

LATER = "--later" in sys.argv
Order = Literal["newest", "oldest"] if LATER else Literal["newest", "oldest", "best"]
server = MCPServer("notes", version="1.0.0", instructions="Search before you read.")


class Filter(BaseModel):
    order: Order
    author: str | None = None


@server.tool()
def search(query: str, where: Filter | None = None) -> int:
    """Count the notes that contain a phrase."""
    raise AssertionError("no tool is to be called")


@server.prompt()
def summarise(note: str) -> str:
    return f"Summarise {note}"


@server.resource("notes://index")
def index() -> str:
    return ""


@server.resource("notes://note/{name}")
def note(name: str) -> str:
    return name


if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.streamable_http_app(json_response="--json" in sys.argv)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
else:
    server.run()
