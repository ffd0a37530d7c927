"""The nodes that PATSIFT_ELASTICSEARCH_URL names, and the account to use on them."""

import re
import ssl
from urllib.parse import SplitResult, unquote, urlsplit

from elastic_transport import NodeConfig

from schemas.errors import PatsiftError
from schemas.settings import Settings

# Any other comma may be part of a password.
_BETWEEN_NODES = re.compile(r"\s*,\s*(?=https?://)")


def read_nodes(settings: Settings) -> tuple[list[NodeConfig], tuple[str, str] | None]:
    text = settings.elasticsearch_url.get_secret_value() if settings.elasticsearch_url else ""
    urls = [_read_url(part) for part in _BETWEEN_NODES.split(text)]
    logins = {(unquote(url.username), unquote(url.password or "")) for url, _ in urls if url.username}
    if len(logins) > 1 or len({url.scheme for url, _ in urls}) > 1:
        raise PatsiftError("The nodes in PATSIFT_ELASTICSEARCH_URL must share one scheme and one account.")
    context = _tls_context(settings, urls[0][0].scheme)
    places = dict.fromkeys((url.scheme, url.hostname or "", port, url.path.rstrip("/")) for url, port in urls)
    return [NodeConfig(*place, ssl_context=context) for place in places], next(iter(logins), None)


def _read_url(text: str) -> tuple[SplitResult, int]:
    try:
        url = urlsplit(text)
        port = url.port or (443 if url.scheme == "https" else 80)
    except ValueError:
        port = None
    # An "@" past the host means a password with a bare "/", part of which was just read as the host.
    if (
        not port
        or url.scheme not in ("http", "https")
        or not re.fullmatch(r"[^,\s]+", url.hostname or "")
        or "@" in "".join(url[2:])
    ):
        raise PatsiftError(
            "PATSIFT_ELASTICSEARCH_URL must look like https://user:password@host:9200, with any special "
            "characters in the password percent-encoded, and a comma between the URLs of several nodes."
        )
    return url, port


def _tls_context(settings: Settings, scheme: str) -> ssl.SSLContext | None:
    if scheme == "https":
        try:
            return ssl.create_default_context(cafile=settings.elasticsearch_ca)
        except OSError:
            raise PatsiftError("PATSIFT_ELASTICSEARCH_CA must name a readable PEM certificate.") from None
    if settings.elasticsearch_ca:
        raise PatsiftError("PATSIFT_ELASTICSEARCH_CA is set, so PATSIFT_ELASTICSEARCH_URL must use https.")
    return None
