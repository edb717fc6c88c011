"""What a browser may load and run for each kind of response."""

import secrets

from django.http import HttpResponse

HEADER = "Content-Security-Policy"
# Stands in a page wherever its nonce belongs; frontend/vite.config.ts has it too.
NONCE_MARK = "NONCE_OF_THIS_RESPONSE"

_NOTHING = "default-src 'none'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'"
FOR_DATA = f"{_NOTHING}; form-action 'none'; sandbox"
# OpenSeadragon decodes tiles in a worker that it makes from a blob.
_FOR_PAGES = (
    f"{_NOTHING}; form-action 'self'; script-src 'self' 'nonce-{NONCE_MARK}'; "
    f"style-src 'self' 'nonce-{NONCE_MARK}'; img-src 'self' blob: data:; font-src 'self'; "
    "connect-src 'self'; worker-src 'self' blob:"
)


def page(html: str) -> HttpResponse:
    """`html` must hold no user's text, which could claim the nonce."""
    nonce = secrets.token_urlsafe()
    headers = {HEADER: _FOR_PAGES.replace(NONCE_MARK, nonce), "Cache-Control": "no-cache"}
    return HttpResponse(html.replace(NONCE_MARK, nonce), headers=headers)
