"""Serving the app: on loopback only, to this machine's own pages only, and with no way to fetch from elsewhere."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.web import cli

from review_core.workflows.location import DB_VARIABLE

LOOPBACK = ("localhost", "127.0.0.1", "::1")

# Should log text ever be rendered as markup after all, the browser still fetches nothing that it names.
_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval' blob:; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; connect-src 'self' data: blob:; worker-src 'self' blob:; "
    "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
)


class Guard:
    """Refuses another site's requests before Streamlit sees them: it would look up this machine's address outside."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"Content-Security-Policy": _POLICY, "Referrer-Policy": "same-origin"}
                )
            await send(message)

        if scope["type"] == "lifespan" or _is_own(Headers(scope=scope)):
            await self._app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("LITMUS Review answers only its own pages, on localhost.", 403)(
                scope, receive, send
            )


def _is_own(headers: Headers) -> bool:
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        return urlsplit(f"//{host}").hostname in LOOPBACK and (origin is None or urlsplit(origin).netloc == host)
    except ValueError:
        return False


def serve(db: Path, port: int | None, *, open_browser: bool) -> None:
    package = Path(__file__).resolve().parent.parent
    entry = next(path for path in (package / "_app" / "app.py", package.parent / "app.py") if path.is_file())
    os.environ[DB_VARIABLE] = str(db)
    flags = [*([f"--server.port={port}"] if port else []), *([] if open_browser else ["--server.headless=true"])]
    cli.main(["run", str(entry), "--server.address=127.0.0.1", *flags], prog_name="streamlit")
