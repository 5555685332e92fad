"""Refusing requests that do not come from the playground's own page."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_local(headers: Headers) -> bool:
    """Whether a request comes from the playground's own page.

    A page of another site sends its own Origin header or, if its name resolves to this machine, its own Host.
    """
    host = headers.get("host", "")
    own_origin = f"http://{host}"
    named_locally = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host) is not None
    return named_locally and headers.get("origin", own_origin) == own_origin


class LocalOnly:
    """ASGI middleware that refuses other sites' requests, and adds security headers to the responses."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if is_local(Headers(scope=scope)):
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            refusal = "The playground answers only its own page, at 127.0.0.1 or localhost."
            await PlainTextResponse(refusal, 403)(scope, receive, send)
