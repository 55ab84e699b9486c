"""Running an application until Ctrl-C or SIGTERM."""

import socket

import uvicorn
from fastapi import FastAPI

from parlai_internal.console import say
from parlai_internal.errors import UserError
from parlai_internal.signals import on_stop_signals

_SECONDS_TO_FINISH = 30


def listen(host: str, port: int) -> socket.socket:
    """Before a model is loaded, so that a port in use is reported at once."""
    if not 0 <= port <= 65535:
        raise UserError(f"--port {port}: must be from 0 to 65535.")
    try:
        server = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {str(error.strerror).partition(' (')[0]}.") from None
    # Connections inherit this. Without it each small write of a streamed reply waits for the one before.
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


def run(app: FastAPI, server: socket.socket, announcement: str) -> None:
    """`announcement` has `{url}` where the address goes. There is no access log, because addresses hold user ids."""
    host, port = server.getsockname()[:2]
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
    # uvicorn finishes the open requests, then passes the signal on.
    with on_stop_signals(lambda _: None):
        say(announcement.replace("{url}", f"http://{f'[{host}]' if ':' in host else host}:{port}"))
        uvicorn.Server(config).run([server])
