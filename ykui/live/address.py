"""Checks the URL that the user gives to `ykui attach` or `ykui record`, and compares the addresses of servers."""

import ipaddress
import re

import httpx

from ykui.live.errors import LiveError

_HIGHEST_PORT = 65535


def base_url(text: str) -> httpx.URL:
    """The URL without /ws/v1 and what follows it, because people often paste the URL of one API call.

    Raises LiveError if the text is not an http or https URL, or if it may hold a secret.
    """
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()  # An empty URL, which is refused below.
    if "@" in text or url.query:  # The message leaves the URL out, because it may hold a secret.
        raise LiveError("the URL", "must not hold a user, a password or a query; put a token in YKUI_TOKEN")
    is_web_address = url.scheme in ("http", "https") and bool(url.host)
    if not is_web_address or (url.port or 0) > _HIGHEST_PORT:
        raise LiveError(text, "is not a URL such as http://localhost:9080")
    prefix = re.sub(r"/ws/v1(/.*)?$|/+$", "", url.path)
    return url.copy_with(path=prefix or "/", fragment=None)


def is_this_machine(host: str) -> bool:
    """The client uses no proxy for such a host, and may send it a token without https."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_same_server(one: httpx.URL, other: httpx.URL) -> bool:
    """The client follows a redirect only if it stays on the same server."""
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)
