"""Serves the console's files. They hold no data: the page gets that from the API, with its user's token."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

PATH = "/console/"

_FOLDER = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows can call a script plain text.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy to make them, the browser refuses every way of turning text into markup or code.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "cache-control": "no-cache",
    "content-security-policy": "; ".join(_POLICY),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


@dataclass(frozen=True)
class _Asset:
    content: bytes
    media_type: str
    etag: str


def routes() -> list[Route]:
    # Relative, like every address in the console, so that it works under a proxy's prefix.
    to_console = RedirectResponse(PATH.removeprefix("/"))
    return [
        Route("/", lambda request: to_console),
        Route(PATH.removesuffix("/"), lambda request: to_console),
        Route(PATH + "{name:path}", _serve),
    ]


def _serve(request: Request) -> Response:
    asset = _assets().get(request.path_params["name"] or "index.html")
    if asset is None:
        raise HTTPException(404)
    headers = _HEADERS | {"etag": asset.etag}
    if request.headers.get("if-none-match") == asset.etag:
        return Response(status_code=304, headers=headers)
    return Response(asset.content, headers=headers, media_type=asset.media_type)


@cache
def _assets() -> dict[str, _Asset]:
    """By name, so that a request's path never reaches the file system."""
    files = (file for file in _FOLDER.rglob("*") if file.suffix in _MEDIA_TYPES)
    return {file.relative_to(_FOLDER).as_posix(): _load(file) for file in files}


def _load(file: Path) -> _Asset:
    content = file.read_bytes()
    return _Asset(content, _MEDIA_TYPES[file.suffix], f'"{hashlib.sha256(content).hexdigest()[:32]}"')
