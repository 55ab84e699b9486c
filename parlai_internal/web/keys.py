"""The owner's key, and the tokens made from it that open one user's memory."""

import hmac
import ipaddress
import os

from fastapi import HTTPException, Request

from parlai_internal.errors import UserError

KEY_VARIABLE = "PARLAI_SERVE_KEY"
_SHORTEST_KEY = 16


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def server_key(host: str) -> str | None:
    key = key_in_environment()
    if not key and not is_loopback(host):
        raise UserError(f"--host {host} lets others connect, so it needs a key: set {KEY_VARIABLE} to a long secret.")
    return key


def key_in_environment() -> str | None:
    """Not in a flag, because other users of a machine can read a command line."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if key and not (len(key) >= _SHORTEST_KEY and key.isascii() and key.isprintable()):
        raise UserError(f"{KEY_VARIABLE} must be at least {_SHORTEST_KEY} printable ASCII characters.")
    return key or None


def user_token(key: str, user: str) -> str:
    return hmac.new(key.encode(), f"user:{user}".encode(errors="replace"), "sha256").hexdigest()


def require_key(request: Request, key: str | None, user: str | None = None) -> None:
    """The key opens everything; a user's token only what is that user's."""
    if key is None:
        return
    given = request.headers.get("authorization", "").partition(" ")[2].strip().encode()
    accepted = [key] if user is None else [key, user_token(key, user)]
    if not any(hmac.compare_digest(given, one.encode()) for one in accepted):
        needed = "the server's key" if user is None else "the server's key or this user's personal link"
        raise HTTPException(401, f"This needs {needed}.", {"WWW-Authenticate": "Bearer"})
