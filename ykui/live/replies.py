"""Reads the body of an HTTP reply for `client.py`, within limits of size and time."""

import json
from time import monotonic

import httpx
from attrs import frozen

from yksched.errors import InputError
from yksched.files import MIB, gunzip
from ykui.importers.items import MAX_JSON_BYTES
from ykui.live.errors import LiveError

_GZIP_SIGNATURE = b"\x1f\x8b"
# YuniKorn 1.9 gzips its metrics twice, although its header says once.
_MOST_LAYERS_OF_GZIP = 2


@frozen
class Limit:
    """The limits for one reply. Its body may have `size` bytes, both before and after it is unpacked.

    The server has `seconds` to begin the reply, and the same time again to finish it.
    """

    size: int
    seconds: float


# The limits for most replies, for lists of apps, nodes or events, and for a state dump.
SMALL = Limit(32 * MIB, seconds=15)
LIST = Limit(256 * MIB, seconds=60)
# YuniKorn builds the whole dump before it sends the first byte.
DUMP = Limit(MAX_JSON_BYTES, seconds=300)
_ERROR = Limit(MIB, seconds=15)  # For the body of a reply with an error status.


def read_body(reply: httpx.Response, url: str, limit: Limit) -> bytes:
    """The unpacked body. Raises InputError if it is over the limit, or is a web page.

    The body is unpacked here, because httpx would unpack it without a limit.
    """
    body = _read_packed(reply, url, limit)
    for _ in range(_MOST_LAYERS_OF_GZIP):
        if body.startswith(_GZIP_SIGNATURE):
            body = gunzip(body, url, limit.size)
    if body.startswith(_GZIP_SIGNATURE):
        raise LiveError(url, "the reply is gzipped more than twice")
    if body[:200].lstrip().startswith(b"<"):  # HTML begins with "<", perhaps after some white space.
        raise LiveError(url, "answered with a web page, perhaps a login page, and not with YuniKorn's API")
    return body


def _read_packed(reply: httpx.Response, url: str, limit: Limit) -> bytes:
    """The body as it was sent, which may be gzipped."""
    too_large = LiveError(url, f"the reply is larger than the limit of {limit.size // MIB} MiB")
    announced = reply.headers.get("content-length", "")
    if announced.isdecimal() and int(announced) > limit.size:
        raise too_large
    deadline = monotonic() + limit.seconds
    body = bytearray()
    for chunk in reply.iter_raw():
        body += chunk
        if len(body) > limit.size:
            raise too_large
        if monotonic() > deadline:
            raise LiveError(url, f"the reply did not end within {limit.seconds:g} s")
    return bytes(body)


def error_message(reply: httpx.Response, url: str) -> str:
    """What YuniKorn says in the body of an error. It is empty if the body is not in YuniKorn's form."""
    try:
        return str(json.loads(read_body(reply, url, _ERROR))["message"])
    except (InputError, ValueError, LookupError, TypeError, RecursionError):
        return ""
