"""Who may reach the desk. It shows unpublished filings, so every request passes here first."""

import base64
import ipaddress
import secrets
from collections import Counter
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from patsift.desk.web.rendering import render, wants_json
from schemas.errors import InvalidInputError
from schemas.settings import Settings

PROBES = ("/healthz", "/readyz")
MIN_PASSWORD_LENGTH = 12
WRONG_PASSWORDS_PER_MINUTE = 30
MAX_EXAMINER_LENGTH = 100
MAX_BODY_BYTES = 2**20
TOO_LARGE = "A request can be at most 1 MiB."

_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "[::1]"})
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not "no-referrer": browsers would then send "Origin: null" with the desk's own forms.
    "Referrer-Policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    hosts: frozenset[str] = _LOOPBACK_NAMES
    password: str | None = field(default=None, repr=False)


def access_for(settings: Settings, address: str) -> Access:
    """The rules for a desk that listens on the address. Refuses any that would leave it open."""
    password = settings.desk_password.get_secret_value() if settings.desk_password else None
    names = {_host_name(name) for name in settings.desk_hosts.replace(",", " ").split()}
    if password is not None and len(password) < MIN_PASSWORD_LENGTH:
        raise InvalidInputError(f"PATSIFT_DESK_PASSWORD needs at least {MIN_PASSWORD_LENGTH} characters.")
    # An extra host name means that a proxy lets other machines reach a loopback listener.
    if password is None and (not _is_loopback(address) or names - _LOOPBACK_NAMES):
        raise InvalidInputError(
            "The desk shows unpublished filings, so it serves other machines only with a password: "
            "set PATSIFT_DESK_PASSWORD."
        )
    return Access(_LOOPBACK_NAMES | names | {url_host(address).lower()}, password)


def url_host(address: str) -> str:
    """The address as it is spelt in a URL. Listening everywhere includes loopback."""
    if address in ("0.0.0.0", "::", ""):
        return "localhost"
    return f"[{address}]" if ":" in address else address


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def _host_name(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdigit() else host).lower()


def _is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from. Other programs do not, and hold no user's login."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != headers["host"].lower()


def _credentials(header: str) -> tuple[str, bytes]:
    scheme, _, encoded = header.partition(" ")
    try:
        name, _, password = base64.b64decode(encoded if scheme.lower() == "basic" else "").partition(b":")
    except ValueError:
        return "", b""
    return " ".join(name.decode(errors="replace").split())[:MAX_EXAMINER_LENGTH], password


class _Refusal(NamedTuple):
    status: int
    cause: str
    headers: dict[str, str] | None = None

    def answer(self, request: Request) -> Response:
        if wants_json(request):
            return JSONResponse({"detail": self.cause}, self.status, self.headers)
        page = render(request, "refused.html", status=self.status, cause=self.cause)
        page.headers.update(self.headers or {})
        return page


class Guard:
    """Checks the Host header, the password and a write's origin, and adds the protective headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access
        self._minute = 0
        self._wrong_passwords: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                # Unpublished text stays out of disk caches.
                is_asset = scope["path"].startswith("/static/") and message["status"] in (200, 304)
                headers["Cache-Control"] = "max-age=86400" if is_asset else "no-store"
            await send(message)

        refusal = None if scope["path"] in PROBES else self._refusal(scope)
        await (refusal.answer(Request(scope)) if refusal else self._app)(scope, receive, send_protected)

    def _refusal(self, scope: Scope) -> _Refusal | None:
        headers = Headers(scope=scope)
        # A foreign name that resolves to this machine would let another site's scripts read the desk.
        if _host_name(headers.get("host", "")) not in self._access.hosts:
            return _Refusal(400, "The desk does not answer to this host name: add it to PATSIFT_DESK_HOSTS.")
        if scope.get("method") not in ("GET", "HEAD") and _is_cross_site(headers):
            return _Refusal(403, "The desk takes no writes from another site.")
        length = headers.get("content-length", "")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            return _Refusal(413, TOO_LARGE)
        if self._access.password is None:
            return None
        return self._sign_in(scope, headers.get("authorization"), self._access.password)

    def _sign_in(self, scope: Scope, authorization: str | None, expected: str) -> _Refusal | None:
        if (minute := int(monotonic() // 60)) != self._minute:
            self._minute, self._wrong_passwords = minute, Counter()
        client = (scope.get("client") or ("",))[0]
        if self._wrong_passwords[client] >= WRONG_PASSWORDS_PER_MINUTE:
            return _Refusal(429, "Too many wrong passwords: wait a minute.", {"Retry-After": "60"})
        if authorization:
            name, password = _credentials(authorization)
            if not secrets.compare_digest(password, expected.encode()):
                self._wrong_passwords[client] += 1
            elif any(map(str.isalnum, name)):  # Marks are signed with it, so a blank name will not do.
                scope["user"] = name
                return None
        challenge = {"WWW-Authenticate": 'Basic realm="patsift", charset="UTF-8"'}
        return _Refusal(401, "Sign in with your own name and the desk's password.", challenge)
