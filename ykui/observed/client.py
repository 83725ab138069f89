"""Sends GET requests to YuniKorn's REST API, within limits of size and time, and puts each failure into plain words."""

import ipaddress
import json
import re
import ssl
import time
from pathlib import Path

import httpx
import socksio
from attrs import Factory, field, frozen

from yksched.errors import InputError, Problem
from yksched.files import MIB, gunzip
from yksched.reading.items import Item, Source
from yksched.reading.json_text import MAX_JSON_BYTES
from ykui.observed.clocks import Dates
from ykui.observed.pacing import Workload

_HIGHEST_PORT = 65535
_MOST_REDIRECTS = 3
_SECONDS_TO_CONNECT = 15.0
_GZIP_SIGNATURE = b"\x1f\x8b"
_MOST_LAYERS_OF_GZIP = 2  # YuniKorn 1.9 gzips its metrics twice, although its header says once.
_WRONG_PORT = "Is this YuniKorn's REST port, 9080?"


class ApiError(InputError):
    """YuniKorn could not be read. `status` is that of its reply, if it refused the request."""

    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(Problem(url, cause))
        self.status = status


class NoAnswerError(ApiError):
    """The connection failed or timed out."""


@frozen
class Limit:
    size: int  # Of the body, both before and after it is decompressed.
    seconds: float  # Of silence, before the reply or within it.
    seconds_to_finish: float = field(default=Factory(lambda limit: limit.seconds, takes_self=True))


SMALL = Limit(32 * MIB, seconds=15)
LIST = Limit(256 * MIB, seconds=25, seconds_to_finish=60)
DUMP = Limit(MAX_JSON_BYTES, seconds=300)  # YuniKorn builds the whole dump before it sends the first byte.
_ERROR = Limit(MIB, seconds=15)


class Client:
    """The connection to one YuniKorn. The token goes only to that server, and never into a message."""

    def __init__(self, url: str, token: str = "", ca_file: Path | None = None) -> None:
        self._base = _base_url(url)
        self.url = str(self._base).rstrip("/")
        self.host = self._base.netloc.decode()
        self.dates = Dates()
        self.workload = Workload()  # Without dumps.
        self.network_seconds_of_dump = 0.0  # Of the latest.
        self._token = token.strip()
        is_local = _is_this_machine(self._base.host)
        if not re.fullmatch(r"[!-~]*", self._token):
            raise ApiError(self.url, "the token holds a space, or another character that a header cannot hold")
        if self._token and self._base.scheme == "http" and not is_local:
            raise ApiError(self.url, "the token would cross the network unencrypted; use https, or a port-forward")
        self._http = self._http_client(ca_file, use_proxy=not is_local)

    def _http_client(self, ca_file: Path | None, *, use_proxy: bool) -> httpx.Client:
        headers = {"Accept-Encoding": "gzip"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            return httpx.Client(headers=headers, verify=_trusting(ca_file) if ca_file else True, trust_env=use_proxy)
        except (ValueError, httpx.InvalidURL):  # The message leaves the proxy out, because it may hold a password.
            cause = "the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY must be an http, https or socks5 URL"
            raise ApiError(self.url, cause) from None
        except OSError as error:
            raise ApiError(self.url, f"the certificates in SSL_CERT_FILE cannot be read: {error.strerror}") from None

    def close(self) -> None:
        self._http.close()

    def json(self, path: str, limit: Limit = SMALL) -> Item:
        source = self.source(path, limit)
        documents = source.items() if source.is_json else []
        if len(documents) != 1:
            raise ApiError(source.name, f"the reply is not JSON. {_WRONG_PORT}")
        return documents[0]

    def source(self, path: str, limit: Limit = SMALL) -> Source:
        return Source(self.url + path, self.get(path, limit), by_hand=False)

    def get(self, path: str, limit: Limit = SMALL) -> bytes:
        try:
            return self._follow_redirects(self.url + path, limit)
        except (httpx.HTTPError, httpx.InvalidURL, socksio.SOCKSError) as error:
            raise NoAnswerError(self.url + path, self._without_token(_in_plain_words(error, limit))) from None

    def _follow_redirects(self, url: str, limit: Limit) -> bytes:
        timeout = httpx.Timeout(limit.seconds, connect=_SECONDS_TO_CONNECT)
        target = httpx.URL(url)
        for _ in range(_MOST_REDIRECTS + 1):
            began = time.monotonic()
            with self._http.stream("GET", target, timeout=timeout) as reply:
                if not reply.has_redirect_location:
                    return self._successful_body(reply, url, limit, began)
                target = target.join(reply.headers["location"])
            if _origin(target) != _origin(self._base):
                where = self._without_token(f"{target.scheme}://{target.netloc.decode()}")
                cause = f"redirects to {where}, perhaps to log in. ykui follows no redirect to another server"
                raise ApiError(self.url, cause)
        raise ApiError(url, "redirects again and again")

    def _successful_body(self, reply: httpx.Response, url: str, limit: Limit, began: float) -> bytes:
        if not reply.is_success:
            raise ApiError(url, f"answered {reply.status_code}{self._about_refusal(reply, url)}", reply.status_code)
        answered = time.monotonic()
        self.dates.note(reply.headers.get("date", ""))
        body = _body(reply, url, limit)
        if limit is DUMP:
            self.network_seconds_of_dump = self.workload.latency + time.monotonic() - answered
        else:
            self.workload.note((reply.url.path, limit), answered - began)
        return body

    def _about_refusal(self, reply: httpx.Response, url: str) -> str:
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return ": it refused the token" if self._token else ": it needs a token; put one in YKUI_TOKEN"
        message = _error_message(reply, url)
        if message:
            return f": {self._without_token(message)[:1000]}"
        return f". {_WRONG_PORT}" if reply.status_code == httpx.codes.NOT_FOUND else ""

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, "…") if self._token else text


def _base_url(text: str) -> httpx.URL:
    """The URL without /ws/v1 and what follows it, because people often paste the URL of one API call."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if "@" in text or url.query:  # The message leaves the URL out, because it may hold a secret.
        raise ApiError("the URL", "must not hold a user, a password or a query; put a token in YKUI_TOKEN")
    is_web_address = url.scheme in ("http", "https") and bool(url.host)
    if not is_web_address or (url.port or 0) > _HIGHEST_PORT:
        raise ApiError(text, "is not a URL such as http://localhost:9080")
    prefix = re.sub(r"/ws/v1(/.*)?$|/+$", "", url.path)
    return url.copy_with(path=prefix or "/", fragment=None)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _trusting(ca_file: Path) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ApiError(str(ca_file), f"cannot be read as a CA certificate: {error.strerror}") from None


def _body(reply: httpx.Response, url: str, limit: Limit) -> bytes:
    """It is decompressed here, because httpx would do that without a limit."""
    body = _raw_body(reply, url, limit)
    for _ in range(_MOST_LAYERS_OF_GZIP):
        if body.startswith(_GZIP_SIGNATURE):
            body = gunzip(body, url, limit.size)
    if body.startswith(_GZIP_SIGNATURE):
        raise ApiError(url, "the reply is gzipped more than twice")
    if body[:200].lstrip().startswith(b"<"):
        raise ApiError(url, "answered with a web page, perhaps a login page, and not with YuniKorn's API")
    return body


def _raw_body(reply: httpx.Response, url: str, limit: Limit) -> bytes:
    too_large = ApiError(url, f"the reply is larger than the limit of {limit.size // MIB} MiB")
    announced = reply.headers.get("content-length", "")
    if announced.isdecimal() and int(announced) > limit.size:
        raise too_large
    deadline = time.monotonic() + limit.seconds_to_finish
    body = bytearray()
    for chunk in reply.iter_raw():
        body += chunk
        if len(body) > limit.size:
            raise too_large
        if time.monotonic() > deadline:
            raise NoAnswerError(url, f"the reply did not end within {limit.seconds_to_finish:g} s")
    return bytes(body)


def _error_message(reply: httpx.Response, url: str) -> str:
    """Empty if the body is not in the form of YuniKorn's errors."""
    try:
        return str(json.loads(_body(reply, url, _ERROR))["message"])
    except (InputError, ValueError, LookupError, TypeError, RecursionError):
        return ""


def _in_plain_words(error: Exception, limit: Limit) -> str:
    if isinstance(error, httpx.ConnectTimeout):
        return f"cannot connect within {_SECONDS_TO_CONNECT:g} s"
    if isinstance(error, httpx.TimeoutException):
        return f"no answer within {limit.seconds:g} s"
    if isinstance(error, httpx.ProxyError | socksio.SOCKSError):
        return f"the proxy that the environment names did not connect us: {error}"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"its TLS certificate is not trusted; give its CA with --ca-file ({error})"
    if isinstance(error, httpx.ConnectError):
        return f"cannot connect: {error}. Is the port-forward running?"
    return f"the connection failed: {error}"
