"""Runs a worker's thread and the HTTP server side by side, until a signal comes."""

import gc
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import uvicorn

from evergrow.answering.signals import StopSignals
from evergrow.errors import EvergrowError, InputError
from evergrow.model import Model
from evergrow.service.app import create_app
from evergrow.service.guard import is_loopback, without_values
from evergrow.service.workers import Worker

SWITCH_SECONDS = 0.0002  # the longest that a learning thread keeps the interpreter from a request
GRACE_SECONDS = 10  # for the requests in hand, after a signal


@dataclass(frozen=True)
class Address:
    """Where to listen. Port 0 is any free one."""

    host: str
    port: int
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise InputError(
                f"{self.host!r} is not a loopback address, so it needs a token: "
                "set EVERGROW_TOKEN or pass --token-file"
            )

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        listener = socket.create_server((self.host, self.port), family=family)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener


def run(
    worker: Worker,
    listener: socket.socket,
    token: str | None,
    describe: Callable[[Model], dict[str, Any]],
) -> None:
    config = uvicorn.Config(
        create_app(worker, describe, token),
        access_log=False,  # a URL may hold cells
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)

    def stop(*_: object) -> None:
        server.should_exit = True

    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # searching the libraries' objects for garbage would hold up requests
    # Uvicorn has handlers of its own while it runs. These cover the start, and the last save.
    with StopSignals(stop).installed(), ThreadPoolExecutor(1) as pool:
        work = pool.submit(worker.run)
        work.add_done_callback(stop)
        try:
            host, port = listener.getsockname()[:2]
            worker.tell(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}")
            server.run([listener])
        finally:
            worker.stopping.set()
    if isinstance(error := work.exception(), OSError | MemoryError):
        raise error
    if error is not None:
        for line in without_values(error):
            worker.tell(line)
        raise EvergrowError("the service failed; start it again to recover what it acknowledged")
