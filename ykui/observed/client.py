"""The parts of YuniKorn's REST API that ykui reads. Each function raises InputError if its request fails."""

import ipaddress
import json
import re
import ssl
import time
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path
from time import monotonic

import httpx
import socksio
from attrs import frozen

from yksched.config.loading import parse_config
from yksched.config.model import Config
from yksched.errors import InputError, Problem
from yksched.files import MIB, gunzip
from yksched.reading.items import MAX_JSON_BYTES, Item
from yksched.rules.releases import Rules
from ykui.importers.dump import PARTITION
from ykui.importers.sources import Source
from ykui.observed.records import AppState, NodeState, QueueState, queue_states

# WAS live.errors
# The error that is raised when a running YuniKorn cannot be read over HTTP.


class LiveError(InputError):
    """YuniKorn could not be read. `status` is the HTTP status of its reply, if there was one."""

    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(Problem(url, cause))
        self.status = status


# WAS live.address
# Checks the URL that the user gives to `ykui attach` or `ykui record`, and compares the addresses of servers.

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


# WAS live.replies
# Reads the body of an HTTP reply for `client.py`, within limits of size and time.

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


# WAS live.client
# Sends HTTP GET requests to YuniKorn's REST API, and puts each failure into plain words.
#
# All that `ykui attach` and `ykui record` read from YuniKorn passes through here. Nothing is ever written to it.

_MOST_REDIRECTS = 3
_SECONDS_TO_CONNECT = 15.0
_WRONG_PORT = "Is this YuniKorn's REST port, 9080?"


class Client:
    """The connection to one YuniKorn. A method that fails raises InputError.

    The bearer token is sent only to the server of the URL, and never appears in an error message.
    `ca_file` holds the certificate authorities to trust for https, in place of the usual ones.
    """

    def __init__(self, url: str, token: str = "", ca_file: Path | None = None) -> None:
        self._base = base_url(url)
        self.url = str(self._base).rstrip("/")
        self.host = self._base.netloc.decode()
        self._token = token.strip()
        self._last_date = ""  # The Date header of the latest successful reply.
        self.seconds_in_requests = 0.0  # The sum so far. The recorder uses it to limit its load on YuniKorn.
        is_local = is_this_machine(self._base.host)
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
            if not is_same_server(target, self._base):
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


# WAS live.api
# The parts of YuniKorn's REST API that ykui reads. Each function raises InputError if its request fails.
#
# `ykui attach` and `ykui record` call these in each poll.
# The results have the same classes as those of an imported dump.
# `LIST` and `DUMP` allow a reply more bytes and more time than the client allows by default.

_PARTITION_PATH = f"/ws/v1/partition/{PARTITION}"
_CONFIG_PATH = "/ws/v1/config"
_DUMP_PATH = "/debug/fullstatedump"
_DUMP_PATH_IN_1_6 = "/ws/v1/fullstatedump"


def require_yunikorn(client: Client) -> None:
    """Makes sure that a YuniKorn answers, and that it has the partition that ykui shows."""
    partitions = client.json("/ws/v1/partitions")
    not_yunikorn = LiveError(client.url, "the reply to /ws/v1/partitions is not YuniKorn's")
    if not isinstance(partitions.data, list | None):
        raise not_yunikorn
    names = [partition["name"].text() for partition in partitions]
    if not all(names):
        raise not_yunikorn
    if PARTITION not in names:
        raise LiveError(client.url, f"this YuniKorn has no partition called {PARTITION}")


def require_events(client: Client) -> None:
    """Makes sure that YuniKorn keeps events. It answers with an error if their tracking is turned off."""
    # No event has an id as high as this, so the reply stays small.
    client.get(f"/ws/v1/events/batch?start={2**63}&count=1")


def read_queues(client: Client) -> dict[str, QueueState]:
    """All queues by their paths, from the root down."""
    return {queue.path: queue for queue in queue_states(client.json(f"{_PARTITION_PATH}/queues"))}


def read_apps(client: Client) -> tuple[AppState, ...]:
    """The apps that have not ended, the oldest first."""
    apps = [AppState.of(app) for app in client.json(f"{_PARTITION_PATH}/applications/active", LIST)]
    return tuple(sorted(apps, key=lambda app: (app.submitted, app.id)))


def read_nodes(client: Client) -> tuple[NodeState, ...]:
    nodes = [NodeState.of(node) for node in client.json(f"{_PARTITION_PATH}/nodes", LIST)]
    return tuple(sorted(nodes, key=lambda node: node.name))


def read_config(client: Client, rules: Rules) -> Config:
    return parse_config(client.get(_CONFIG_PATH), client.url + _CONFIG_PATH, rules)


def read_config_text(client: Client) -> str:
    return client.get(_CONFIG_PATH).decode(errors="replace")


def read_version(client: Client) -> str:
    """The version in the build information, such as 1.8.0. It is empty if there is none."""
    for cluster in client.json("/ws/v1/clusters"):
        for build in cluster["rmBuildInformation"]:
            if build["buildVersion"].text():
                return build["buildVersion"].text()
    return ""


def read_dump(client: Client) -> Source:
    """The state dump, not yet parsed. It is heavy work for the scheduler of a large cluster.

    If the usual path is not found, the path of YuniKorn 1.6 is tried.
    `by_hand=False` says that a program wrote the JSON, so its keys are not checked for typing mistakes.
    """
    try:
        return Source(client.url + _DUMP_PATH, client.get(_DUMP_PATH, DUMP), by_hand=False)
    except LiveError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
    return Source(client.url + _DUMP_PATH_IN_1_6, client.get(_DUMP_PATH_IN_1_6, DUMP), by_hand=False)
