"""Run the desk until it is interrupted."""

import gc
import socket
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from patsift.desk.service import Desk
from patsift.desk.web.app import create_app
from patsift.desk.web.guard import access_for, url_host
from patsift.readers.titles import load_titles
from schemas.errors import InvalidInputError
from schemas.search_request import MAX_QUERY_LENGTH
from schemas.settings import Settings


def serve(
    settings: Settings,
    *,
    host: str = "127.0.0.1",
    port: int = 8750,
    open_browser: bool = False,
    certificate: Path | None = None,
    key: Path | None = None,
    download: bool = True,
) -> None:
    """Print the desk's address once it answers, and block. Port 0 takes any free one."""
    access, titles = access_for(settings, host), load_titles(settings)
    with listen(host, port) as listener, closing(Desk(settings, download=download)) as desk:
        desk.warm_up()
        server = make_server(create_app(desk, access, titles), certificate, key)
        # A full collection over the libraries' objects would stall a request for about 0.2 s.
        gc.freeze()
        url = f"{'https' if certificate else 'http'}://{url_host(host)}:{listener.getsockname()[1]}/"
        print(f"The examiner's desk is at {url} (Ctrl-C stops it)", flush=True)
        if open_browser:
            webbrowser.open(url)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise InvalidInputError(f"cannot listen on {host}:{port}: {cause}. Try another --port.") from None
    # Accepted sockets inherit this. Without it, each answer on a kept connection waits 40 ms for an ack.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(app: ASGIApp, certificate: Path | None = None, key: Path | None = None) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        # A Chinese character takes nine bytes in a URL.
        h11_max_incomplete_event_size=10 * MAX_QUERY_LENGTH,
        # URLs hold queries, and a query may be the text of an unpublished filing.
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=10,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    config.load()
    return uvicorn.Server(config)
