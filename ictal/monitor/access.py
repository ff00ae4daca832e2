"""Who may see the page: its own tab on this machine, or whoever has the token."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def guard(token: str | None) -> Middleware:
    """Refuses other sites, and with a token, whoever lacks it. The scripts and styles are no secret."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token is None:
            # A site can point its own name at this machine, and so pass for the same origin.
            if not any(request.host.rsplit(":", 1)[0].strip("[]") == host for host in LOCAL_HOSTS):
                raise web.HTTPForbidden(text="Open this page as 127.0.0.1, or start ictal with --token.")
        elif not request.path.startswith("/static/") and not _same(request.query.get("token", ""), token):
            raise web.HTTPForbidden(text="This page needs its token. Open the address that ictal printed.")
        if request.path != "/" and _from_another_site(request):
            raise web.HTTPForbidden(text="Only the monitor's own page may ask this.")
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send JSON.")
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode(errors="replace"))


def _from_another_site(request: web.Request) -> bool:
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2] != request.host
    return foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
