"""Who may see a page: whoever has its token, and no other site."""

import base64
import hmac
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ictal.console import say
from ictal.stream.bed import state_folder

logger = logging.getLogger(__name__)

LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
PROOF = "/api/proof"

_SECRET_BYTES = 32
_TOKEN_BYTES = 18
_TOKEN_LENGTH = _TOKEN_BYTES * 4 // 3
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def token_for(name: str) -> str:
    """The token of the page with this name. It is the same on every run, and opens no other page."""
    try:
        secret = _user_secret()
    except OSError as error:
        logger.debug("The secret cannot be kept", exc_info=True)
        say(f"The page's address holds for this run only, since {error.filename} cannot be used: {error.strerror}")
        secret = secrets.token_bytes(_SECRET_BYTES)
    digest = hmac.digest(secret, name.encode(errors="backslashreplace"), "sha256")
    return base64.urlsafe_b64encode(digest[:_TOKEN_BYTES]).decode()


def _user_secret() -> bytes:
    path = state_folder() / "secret"
    if not path.exists():
        handle, draft = tempfile.mkstemp(dir=path.parent)  # which only its owner can read
        with os.fdopen(handle, "wb") as file:
            file.write(secrets.token_bytes(_SECRET_BYTES))
            file.flush()
            os.fsync(handle)
        try:
            with suppress(FileExistsError):  # Of beds that start together, one wins and the others read its secret.
                os.link(draft, path)
        finally:
            Path(draft).unlink()
    secret = path.read_bytes()
    if len(secret) < _SECRET_BYTES:
        raise OSError(0, "it is too short; delete it", str(path))
    return secret


class Gate:
    """Refuses other sites, and whoever lacks the token. The scripts and styles are no secret.

    A `local` page also refuses any other name for this machine, by which a site could pass for the same origin.
    `place` is where the server listens. An open page sends no token, but the pass of this run, once the server has
    proved that it knows the token: see static/server.js.

    Anyone may ask for a proof, and try guesses against it at leisure. So a token that is shorter than ictal's own
    signs nothing: it leads the page to a long one, made from it and the user's secret.
    """

    def __init__(self, token: str, public: tuple[str, ...], place: str, *, local: bool) -> None:
        self._given, self._public, self._place, self._local = token, (*public, PROOF), place, local
        self._token = token if len(token) >= _TOKEN_LENGTH else token_for(f"token {token}")
        self._salt = secrets.token_hex(16)
        self._pass = self._sign("pass")
        self._ticket: str | None = None

    async def prove(self, request: web.Request) -> web.StreamResponse:
        proof = self._sign("proof", request.query.get("challenge", ""))
        return web.json_response({"place": self._place, "salt": self._salt, "proof": proof})

    def _sign(self, purpose: str, *more: str) -> str:
        text = " ".join((purpose, self._place, self._salt, *more))
        return hmac.digest(self._token.encode(errors="replace"), text.encode(errors="replace"), "sha256").hex()

    def new_ticket(self) -> str:
        """What stands for the token once. Other users can see the command line that opens a browser."""
        self._ticket = secrets.token_urlsafe(16)
        return self._ticket

    def middleware(self) -> Middleware:
        @web.middleware
        async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
            if self._local and request.host.rsplit(":", 1)[0].strip("[]") not in LOCAL_HOSTS:
                raise web.HTTPForbidden(text="Open this page as 127.0.0.1, or start ictal with --token.")
            if self._ticket and _same(request.query.get("ticket", ""), self._ticket):
                self._ticket = None
                raise web.HTTPSeeOther(request.rel_url.with_query(token=self._token))
            token = request.query.get("token", "")
            if not (request.path.startswith(self._public) or _same(token, self._token)):
                if not (_same(request.query.get("pass", ""), self._pass) or _same(token, self._given)):
                    raise web.HTTPForbidden(
                        text="This address lacks the token of the run that answers here, which may be another bed's. "
                        "Open the address that ictal printed."
                    )
                if not request.path.startswith("/api/"):  # A page needs the token itself, to check the proofs.
                    others = {name: value for name, value in request.query.items() if name != "pass"}
                    raise web.HTTPSeeOther(f"?{urlencode(others | {'token': self._token})}")
            if request.path.startswith("/api/") and _from_another_site(request):
                raise web.HTTPForbidden(text="Only ictal's own page may ask this.")
            if request.method == "POST" and request.content_type != "application/json":
                raise web.HTTPUnsupportedMediaType(text="Send JSON.")
            return await handler(request)

        return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode(errors="replace"))


def _from_another_site(request: web.Request) -> bool:
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2] != request.host
    return foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
