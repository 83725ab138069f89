"""Sends HTTP GET requests to YuniKorn's REST API, and puts each failure into plain words.

All that `ykui attach` and `ykui record` read from YuniKorn passes through here. Nothing is ever written to it.
"""

import re
import ssl
import time
from email.utils import parsedate_to_datetime
from pathlib import Path

import httpx
import socksio

from ykui.importers.items import Item, Source
from ykui.live import address
from ykui.live.errors import LiveError
from ykui.live.replies import SMALL, Limit, error_message, read_body

_MOST_REDIRECTS = 3
_SECONDS_TO_CONNECT = 15.0
_WRONG_PORT = "Is this YuniKorn's REST port, 9080?"


class Client:
    """The connection to one YuniKorn. A method that fails raises InputError.

    The bearer token is sent only to the server of the URL, and never appears in an error message.
    `ca_file` holds the certificate authorities to trust for https, in place of the usual ones.
    """

    def __init__(self, url: str, token: str = "", ca_file: Path | None = None) -> None:
        self._base = address.base_url(url)
        self.url = str(self._base).rstrip("/")
        self.host = self._base.netloc.decode()
        self._token = token.strip()
        self._last_date = ""  # The Date header of the latest successful reply.
        self.seconds_in_requests = 0.0  # The sum so far. The recorder uses it to limit its load on YuniKorn.
        is_local = address.is_this_machine(self._base.host)
        if not re.fullmatch(r"[!-~]*", self._token):  # Only printable ASCII characters, and no space.
            raise LiveError(self.url, "the token holds a space, or another character that a header cannot hold")
        if self._token and self._base.scheme == "http" and not is_local:
            raise LiveError(self.url, "the token would cross the network unencrypted; use https, or a port-forward")
        self._http = self._http_client(ca_file, use_proxy=not is_local)

    def _http_client(self, ca_file: Path | None, *, use_proxy: bool) -> httpx.Client:
        headers = {"Accept-Encoding": "gzip"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            return httpx.Client(headers=headers, verify=_trusted(ca_file), trust_env=use_proxy)
        except (ValueError, httpx.InvalidURL):  # The message leaves the proxy out, because it may hold a password.
            cause = "the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY must be an http, https or socks5 URL"
            raise LiveError(self.url, cause) from None
        except OSError as error:
            raise LiveError(self.url, f"the certificates in SSL_CERT_FILE cannot be read: {error.strerror}") from None

    def close(self) -> None:
        self._http.close()

    def server_time(self) -> int:
        """The server's time at its last reply, in milliseconds since 1970. It is exact only to the second.

        If the reply had no valid Date header, this machine's clock is used.
        """
        try:
            return int(parsedate_to_datetime(self._last_date).timestamp() * 1000)
        except (ValueError, OverflowError):
            return int(time.time() * 1000)

    def json(self, path: str, limit: Limit = SMALL) -> Item:
        """The parsed reply to a path such as /ws/v1/partitions. `limit` bounds its size and its time."""
        body = self.get(path, limit)
        source = Source(self.url + path, body, by_hand=False)  # A program wrote it, so it has no typing mistakes.
        # Go writes `null` for a list that was never filled. Only the start is checked, to avoid copying a large body.
        if body[:16].strip() == b"null":
            return Item(None, source, (0,))  # It acts as an empty list. (0,) is its place: the first document.
        del body  # A body can be large. Without this name, `source` can free it during parsing.
        if source.is_json:
            documents = source.items()
            if len(documents) == 1:
                return documents[0]
        raise LiveError(self.url + path, f"the reply is not JSON. {_WRONG_PORT}")

    def get(self, path: str, limit: Limit = SMALL) -> bytes:
        """The unpacked body of the reply to a path. `limit` bounds its size and its time."""
        began = time.monotonic()
        try:
            return self._follow_redirects(self.url + path, limit)
        except (httpx.HTTPError, httpx.InvalidURL, socksio.SOCKSError) as error:
            raise LiveError(self.url + path, self._without_token(_in_plain_words(error, limit))) from None
        finally:
            self.seconds_in_requests += time.monotonic() - began

    def _follow_redirects(self, url: str, limit: Limit) -> bytes:
        timeout = httpx.Timeout(limit.seconds, connect=_SECONDS_TO_CONNECT)
        target = httpx.URL(url)
        for _ in range(_MOST_REDIRECTS + 1):
            with self._http.stream("GET", target, timeout=timeout) as reply:
                if not reply.has_redirect_location:
                    self._require_success(reply, url)
                    self._last_date = reply.headers.get("date", "")
                    return read_body(reply, url, limit)
                target = target.join(reply.headers["location"])
            if not address.is_same_server(target, self._base):
                where = self._without_token(f"{target.scheme}://{target.netloc.decode()}")
                cause = f"redirects to {where}, perhaps to log in. ykui follows no redirect to another server"
                raise LiveError(self.url, cause)
        raise LiveError(url, "redirects again and again")

    def _require_success(self, reply: httpx.Response, url: str) -> None:
        if not reply.is_success:
            raise LiveError(url, f"answered {reply.status_code}{self._about_refusal(reply, url)}", reply.status_code)

    def _about_refusal(self, reply: httpx.Response, url: str) -> str:
        """The words that follow the HTTP status in the message. They are empty if nothing more is known."""
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            if self._token:
                return ": it refused the token"
            return ": it needs a token; put one in YKUI_TOKEN"
        message = error_message(reply, url)
        if message:
            return f": {self._without_token(message)[:1000]}"
        if reply.status_code == httpx.codes.NOT_FOUND:
            return f". {_WRONG_PORT}"
        return ""

    def _without_token(self, text: str) -> str:
        if not self._token:
            return text
        return text.replace(self._token, "…")


def _trusted(ca_file: Path | None) -> ssl.SSLContext | bool:
    """The certificate authorities to trust, as httpx takes them. True stands for its usual ones."""
    if ca_file is None:
        return True
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise LiveError(str(ca_file), f"cannot be read as a CA certificate: {error.strerror}") from None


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
