"""GET requests to YuniKorn's REST API, within limits of size and time, with each failure in plain words."""

import ipaddress
import json
import re
import ssl
from pathlib import Path
from time import monotonic

import httpx
from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.files import MIB
from ykui.importers.items import MAX_JSON_BYTES, Item, Source

_MOST_REDIRECTS = 3
_SILENCE = 15.0  # Seconds without a byte.
_ERROR_BYTES = 4096


@frozen
class Limit:
    size: int
    seconds: float


SMALL, LIST, DUMP = Limit(32 * MIB, 20), Limit(256 * MIB, 60), Limit(MAX_JSON_BYTES, 300)


class LiveError(InputError):
    """`status` is that of the reply, if there was one."""

    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(Problem(url, cause))
        self.status = status


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _base_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.userinfo or "@" in text or url.query:
        raise LiveError("the URL", "may hold neither a user and password nor a query; put a token in YKUI_TOKEN")
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise LiveError(text, "is not a URL such as http://localhost:9080")
    return url.copy_with(path=re.sub(r"/ws/v1(/.*)?$|/+$", "", url.path) or "/", fragment=None)


class Client:
    def __init__(self, url: str, token: str = "", ca_file: Path | None = None) -> None:
        self._origin = _base_url(url)
        self.url = str(self._origin).rstrip("/")
        self.host = self._origin.netloc.decode()
        self.date: str | None = None  # The server's, in the last reply.
        self._token = token.strip()
        is_local = _is_loopback(self._origin.host)
        if not re.fullmatch(r"[!-~]*", self._token):
            raise LiveError(self.url, "the token holds a blank, or a character that a header cannot")
        if self._token and self._origin.scheme == "http" and not is_local:
            raise LiveError(self.url, "the token would cross the network unencrypted; use https, or a port-forward")
        try:
            verify = ssl.create_default_context(cafile=ca_file) if ca_file else True
        except OSError as error:
            raise LiveError(str(ca_file), f"cannot be read as a CA certificate: {error.strerror}") from None
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        self._http = httpx.Client(headers=headers, verify=verify, timeout=_SILENCE, trust_env=not is_local)

    def close(self) -> None:
        self._http.close()

    def json(self, path: str, limit: Limit = SMALL) -> Item:
        source = Source(self.url + path, self.get(path, limit), by_hand=False)
        items = source.items() if source.is_json or source.is_null else []
        if len(items) != 1:
            raise LiveError(self.url + path, "the reply is not JSON. Is this YuniKorn's REST port, 9080?")
        return items[0]

    def get(self, path: str, limit: Limit = SMALL) -> bytes:
        url = httpx.URL(self.url + path)
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                with self._http.stream("GET", url) as reply:
                    if not reply.has_redirect_location:
                        return self._body(reply, self.url + path, limit)
                    url = self._redirected(url, reply.headers["location"])
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise LiveError(self.url + path, self._without_token(_failure(error))) from None
        raise LiveError(self.url + path, "redirects again and again")

    def _redirected(self, url: httpx.URL, location: str) -> httpx.URL:
        target, origin = url.join(location), self._origin
        if (target.scheme, target.host, target.port) != (origin.scheme, origin.host, origin.port):
            where = self._without_token(f"{target.scheme}://{target.netloc.decode()}")
            raise LiveError(self.url, f"redirects to {where}, perhaps to log in; ykui follows none to another host")
        return target

    def _body(self, reply: httpx.Response, url: str, limit: Limit) -> bytes:
        status, length = reply.status_code, reply.headers.get("content-length", "")
        if status in (401, 403):
            advice = "it refused the token" if self._token else "it needs a token; put one in YKUI_TOKEN"
            raise LiveError(url, f"answered {status}: {advice}", status)
        if not reply.is_success:
            said = self._without_token(_message_in(next(reply.iter_bytes(), b"")[:_ERROR_BYTES]))
            advice = ". Is this YuniKorn's REST port, 9080?" if status == 404 and not said else ""
            raise LiveError(url, f"answered {status}{said}{advice}", status)
        body, deadline = bytearray(), monotonic() + limit.seconds
        for chunk in reply.iter_bytes():
            body += chunk
            if body[:200].lstrip().startswith(b"<"):
                raise LiveError(url, "answered with a web page, perhaps a login page, and not YuniKorn's API", status)
            if max(len(body), int(length) if length.isdecimal() else 0) > limit.size:
                raise LiveError(url, f"the reply is larger than the limit of {limit.size // MIB} MiB", status)
            if monotonic() > deadline:
                raise LiveError(url, f"the reply did not end within {limit.seconds:g} s", status)
        self.date = reply.headers.get("date")
        return bytes(body)

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, "…") if self._token else text


def _message_in(body: bytes) -> str:
    try:
        return f": {json.loads(body)['message']}"
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _failure(error: Exception) -> str:
    if isinstance(error, httpx.TimeoutException):
        return f"no answer within {_SILENCE:g} s"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"its TLS certificate is not trusted; give its CA with --ca-file ({error})"
    if isinstance(error, httpx.ConnectError):
        return f"cannot connect: {error}. Is the port-forward running?"
    return f"the connection failed: {error}"
