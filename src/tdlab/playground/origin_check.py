"""Only the playground's own page may talk to it."""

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
    """Another site's page sends its own origin, or its own host if that name leads to this machine."""
    host = headers.get("host", "")
    own_origin = f"http://{host}"
    named_locally = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host) is not None
    return named_locally and headers.get("origin", own_origin) == own_origin


class LocalOnly:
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
