"""Connections to RabbitMQ, and its failures as one line that names the fix."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from amqp import Message
from amqp.exceptions import AccessRefused, AMQPError, NotAllowed, PreconditionFailed
from amqp.method_framing import frame_handler
from kombu import Connection
from kombu.exceptions import KombuError

from schemas.errors import InvalidInputError, UnavailableError
from schemas.settings import Settings

TIMEOUT_SECONDS = 30
BROKER_ERRORS = (OSError, AMQPError, KombuError)

_CONTENT_HEADER = 2
_BEFORE_PROPERTIES = 12


def broker_url(settings: Settings) -> str:
    if settings.broker_url is None:
        raise InvalidInputError(
            "no queue is set: set PATSIFT_BROKER_URL (`deploy/services start` prints one for a trial), "
            "or use `patsift run`, which needs none"
        )
    url = settings.broker_url.get_secret_value()
    if not _is_amqp(url):
        raise InvalidInputError(
            "PATSIFT_BROKER_URL must read amqp[s]://USER:PASSWORD@HOST:PORT/VHOST, with percent-encoded parts"
        )
    if settings.broker_ca and not url.startswith("amqps:"):
        raise InvalidInputError("PATSIFT_BROKER_CA is set, so PATSIFT_BROKER_URL must begin with amqps://")
    return url


def _is_amqp(url: str) -> bool:
    """A stray "/", "?" or "#" in a password would make part of it pass for the host, and be printed."""
    try:
        parts = urlsplit(url)
        well_formed = parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        return False
    return well_formed and parts.scheme in ("amqp", "amqps") and bool(parts.hostname)


def tls_options(settings: Settings) -> dict[str, object] | None:
    """Left to itself, kombu checks neither the certificate nor the name of an amqps:// server."""
    parts = urlsplit(broker_url(settings))
    if parts.scheme != "amqps":
        return None
    return {
        "cert_reqs": ssl.CERT_REQUIRED,
        "ca_certs": str(settings.broker_ca) if settings.broker_ca else None,
        "server_hostname": parts.hostname,
    }


@contextmanager
def explain_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except BROKER_ERRORS as error:
        place = urlsplit(broker_url(settings)).netloc.rpartition("@")[2]
        raise UnavailableError(f"RabbitMQ at {place} {_explain(error)}") from None


def _explain(error: Exception) -> str:
    if isinstance(error, AccessRefused | NotAllowed):
        return "refuses this account: check the user, password and virtual host in PATSIFT_BROKER_URL"
    if isinstance(error, ssl.SSLError | FileNotFoundError):
        return "failed the TLS check: give its TLS port in PATSIFT_BROKER_URL and its CA in PATSIFT_BROKER_CA"
    if isinstance(error, PreconditionFailed):
        return f"refused a request ({error.reply_text}): see docs/operations.md for what patsift declares"
    if isinstance(error, TimeoutError):
        return "does not answer in time: check PATSIFT_BROKER_URL, and the broker's memory and disk alarms"
    return "is unreachable: start it (`deploy/services start` for a trial) or correct PATSIFT_BROKER_URL"


def open_channel(settings: Settings, *, heartbeat: int = 0) -> Any:
    """A channel on a connection of its own. Its `connection` waits for events, and `disconnect` ends it."""
    connection = Connection(
        broker_url(settings),
        ssl=tls_options(settings),
        heartbeat=heartbeat,
        connect_timeout=10,
        transport_options={
            "frame_handler": _lenient_frame_handler,
            "read_timeout": TIMEOUT_SECONDS,
            "write_timeout": TIMEOUT_SECONDS,
        },
    )
    try:
        connection.ensure_connection(max_retries=0, reraise_as_library_errors=False)
        channel = connection.channel()
    except BaseException:
        connection.collect()
        raise
    channel.auto_decode = False  # Bodies stay the bytes that were sent.
    return channel


def disconnect(channel: Any, *, gracefully: bool = True) -> None:
    """A graceful close waits for the broker, which a failed or blocked one never answers."""
    if connection := channel.connection:
        with suppress(*BROKER_ERRORS):
            if gracefully:
                connection.close()
        with suppress(*BROKER_ERRORS):
            connection.collect()


@contextmanager
def connected(settings: Settings, *, heartbeat: int = 0) -> Iterator[Any]:
    with explain_errors(settings):
        channel = open_channel(settings, heartbeat=heartbeat)
    gracefully = True
    try:
        with explain_errors(settings):
            yield channel
    except UnavailableError:
        gracefully = False
        raise
    finally:
        disconnect(channel, gracefully=gracefully)


def _lenient_frame_handler(connection: Any, callback: Any) -> Callable[[tuple[int, int, bytes]], bool]:
    """Drop a message's properties if the client library cannot read them, and keep its body.

    A timestamp in milliseconds, or an id that is not UTF-8, would otherwise raise before any callback
    runs and break the connection for the message's neighbours too.
    """
    read = frame_handler(connection, callback)

    def on_frame(frame: tuple[int, int, bytes]) -> bool:
        kind, channel, payload = frame
        if kind == _CONTENT_HEADER:
            try:
                Message().inbound_header(payload)
            except Exception:
                payload = payload[:_BEFORE_PROPERTIES] + b"\0\0"
        return bool(read((kind, channel, payload)))

    return on_frame
