"""The web server. It serves the page's files, and gives each tab a WebSocket and a session."""

import asyncio
import contextlib
import mimetypes
import os
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

import uvicorn
import websockets  # noqa: F401 (Uvicorn would miss it only when the first tab connects)
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from tdlab.jit.events import waits_for_compiler
from tdlab.playground import messages
from tdlab.playground.origin_check import LocalOnly
from tdlab.playground.session import Session
from tdlab.playground.setup import Setup

HOST, USUAL_PORT = "127.0.0.1", 8642
STATIC = Path(__file__).parent / "static"


class Playground:
    """The server. It listens as soon as it is made, so a browser may open `url` before `serve` is called.

    With port 0, the system chooses a free port. With None it does so only if the usual port is taken, so
    that a link made on one computer works on another.
    """

    def __init__(self, setup: Setup, port: int | None = 0) -> None:
        self._socket = _listening(port)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._setup, self.url = setup, f"http://{HOST}:{self._socket.getsockname()[1]}"
        mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, which stops modules
        routes = [
            WebSocketRoute("/session", self._serve_tab),
            Mount("/", StaticFiles(directory=STATIC, html=True)),
        ]
        config = uvicorn.Config(
            LocalOnly(Starlette(routes=routes)),
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            ws_max_size=16 * messages.LONGEST_MESSAGE,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Serve until Ctrl-C."""
        self._server.run([self._socket])

    @contextlib.contextmanager
    def in_background(self) -> Iterator[str]:
        """Serve on a thread for as long as the block lasts."""
        thread = threading.Thread(target=self.serve, daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            self._server.should_exit = True
            thread.join()

    async def _serve_tab(self, tab: WebSocket) -> None:
        await tab.accept()
        loop, outbox = asyncio.get_running_loop(), asyncio.Queue[str]()

        def send(text: str) -> None:
            with contextlib.suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(outbox.put_nowait, text)

        session = Session(self._setup, send)
        session.start()
        tasks = [
            asyncio.create_task(job) for job in (_deliver(outbox, tab), _announce_compiling(outbox, session))
        ]
        try:
            while (message := await tab.receive())["type"] == "websocket.receive":
                session.post(message.get("text"))
        finally:
            session.close()
            for task in tasks:
                task.cancel()


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        reason = os.strerror(error.errno or 0)
        raise ValueError(f"cannot listen on port {port}: {reason}; choose another with --port") from None


async def _deliver(outbox: asyncio.Queue[str], tab: WebSocket) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # the tab has closed
        while True:
            await tab.send_text(await outbox.get())


async def _announce_compiling(outbox: asyncio.Queue[str], session: Session) -> None:
    announced = False
    while True:
        await asyncio.sleep(0.2)
        if waits_for_compiler(session) != announced:
            announced = not announced
            outbox.put_nowait(messages.write("compiling", now=announced))
