"""Servers that answer badly, and the care that is taken of the token."""

import gzip
import socket
import ssl
import threading
import time
import tracemalloc
from contextlib import contextmanager

import pytest
import trustme

from tests.support.recorded import REST
from tests.support.server import Yunikorn
from yksched.errors import InputError
from ykui.observed import client

TOKEN = "s3cret-token"


def endless(chunk_size, pause):
    def route(handler):
        handler.answer(200, b"[")
        while True:
            handler.wfile.write(b" " * chunk_size)
            time.sleep(pause)

    return route


def gzipped(body, times):
    for _ in range(times):
        body = gzip.compress(body, 1)
    return body


@pytest.mark.parametrize(
    ("route", "words"),
    [
        (lambda handler: handler.answer(404, b"nope"), "Is this YuniKorn's REST port"),
        (lambda handler: handler.answer(200, b"\n<!DOCTYPE html><form>Sign in</form>"), "perhaps a login page"),
        (lambda handler: handler.answer(401), "it refused the token"),
        (lambda handler: handler.answer(500, b'{"message": "bad %s"}' % TOKEN.encode()), "answered 500: bad …"),
        (lambda handler: handler.answer(200, b"OK"), "not JSON"),
        (lambda handler: handler.answer(200, b'{"status": "fine"}'), "not YuniKorn's"),
        (lambda handler: handler.answer(200, b'[{"name": "def'), "cut short"),
        (lambda handler: handler.answer(200, b"[", Content_Length="99999999999"), "larger than the limit"),
        (lambda handler: handler.answer(200, gzipped(b" " * (40 << 20), 1)), "the limit of 32 MiB"),
        (lambda handler: handler.answer(200, gzipped(b"[]", 3)), "gzipped more than twice"),
        (lambda handler: handler.answer(200, gzipped(b"[]", 1)[:-4]), "gzip"),
        (endless(1 << 20, pause=0), "larger than the limit"),
        (lambda handler: handler.answer(302, Location=handler.path), "redirects again and again"),
        (lambda handler: handler.connection.close(), "the connection failed"),
    ],
)
def test_a_fault_gets_a_plain_message_without_the_token(route, words, ykui, server, monkeypatch):
    monkeypatch.setenv("YKUI_TOKEN", TOKEN)
    server.routes["*"] = route
    result = ykui("attach", server.url, "--once", "--json")
    assert (result.code, result.out) == (2, "") and words in result.err and TOKEN not in result.err


def test_a_reply_that_drips_for_ever_is_given_up(server):
    server.routes["*"] = endless(1, pause=0.01)
    with pytest.raises(InputError, match=r"did not end within 0\.1 s"):
        client.Client(server.url).get("/ws/v1/partitions", client.Limit(1000, 0.1))


@pytest.mark.parametrize("status", [200, 500])
def test_a_small_reply_that_unpacks_to_a_gigabyte_takes_little_memory(status, server):
    bomb = gzip.compress(gzip.compress(bytes(1 << 20)) * 1024)
    server.routes["*"] = lambda handler: handler.answer(status, bomb, Content_Encoding="gzip, gzip")
    ours = client.Client(server.url)
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            ours.get("/ws/v1/partitions")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * client.SMALL.size


def test_the_wait_for_the_first_byte_is_that_of_the_kind_of_reply(server):
    def slow_to_begin(handler):
        time.sleep(0.2)
        handler.answer(200, b"{}")

    server.routes["*"] = slow_to_begin
    ours = client.Client(server.url)
    with pytest.raises(InputError, match=r"no answer within 0\.05 s"):
        ours.get("/debug/fullstatedump", client.Limit(1000, 0.05))
    assert ours.get("/debug/fullstatedump", client.DUMP) == b"{}"


@contextmanager
def socks_proxy(*answers):
    """A proxy that gives one answer to each thing that it is sent, and passes nothing on."""

    def serve():
        connection, _ = listener.accept()
        with connection:
            for answer in answers:
                connection.recv(4096)
                connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socks5://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def use_proxy(monkeypatch):
    """Names a proxy in the environment. The test server is taken for another machine, so that the proxy is used."""
    monkeypatch.setattr(client, "_is_this_machine", lambda host: False)
    for name in ("all_proxy", "http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return lambda url: monkeypatch.setenv("ALL_PROXY", url)


def test_a_socks_proxy_is_used(server, use_proxy):
    no_password_needed = b"\x05\x00"
    connected = b"\x05\x00\x00\x01" + bytes(6)
    with socks_proxy(no_password_needed, connected, b"HTTP/1.0 200 OK\r\n\r\nby proxy") as proxy:
        use_proxy(proxy)
        assert client.Client(server.url).get("/ws/v1/partitions") == b"by proxy"


def test_a_proxy_that_cannot_be_used_gets_a_plain_message(ykui, server, use_proxy):
    with socks_proxy(b"nonsense") as proxy:
        use_proxy(proxy)
        assert "the proxy that the environment names" in ykui("attach", server.url, "--once").err
        use_proxy(proxy.replace("socks5://", "socks4://me:hunter2@"))
        result = ykui("attach", server.url, "--once")
    assert result.code == 2
    assert "must be an http, https or socks5 URL" in result.err
    assert "hunter2" not in result.err


def test_a_401_without_a_token_says_where_to_put_one(ykui, server):
    server.routes["*"] = lambda handler: handler.answer(401)
    assert "YKUI_TOKEN" in ykui("attach", server.url, "--once").err


def test_a_port_where_nothing_listens(ykui):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert "cannot connect" in ykui("attach", f"http://127.0.0.1:{ours.getsockname()[1]}", "--once").err


def test_a_url_is_needed_and_may_hold_no_password(ykui, server):
    assert ykui("attach").code == 2
    assert "is not a URL" in ykui("attach", server.url.removeprefix("http://"), "--once").err
    result = ykui("attach", server.url.replace("//", "//me:hunter2@"), "--once")
    assert result.code == 2 and "hunter2" not in result.err and not server.requests


def test_the_token_goes_to_its_own_host_and_follows_no_redirect_elsewhere(ykui, server, monkeypatch):
    monkeypatch.setenv("YKUI_TOKEN", TOKEN + "\n")
    assert client.Client(server.url).get("/ws/v1/fullstatedump").startswith(b"{")
    with Yunikorn(REST) as other:
        server.routes["*"] = lambda handler: handler.answer(302, Location=f"{other.url}/login")
        result = ykui("attach", server.url, "--once")
        assert result.code == 2 and "follows no redirect to another server" in result.err and not other.requests
    assert server.requests[-1][1]["Authorization"] == f"Bearer {TOKEN}"


def test_the_token_never_crosses_a_network_in_the_clear(server, monkeypatch):
    monkeypatch.setattr(client, "_is_this_machine", lambda host: False)
    with pytest.raises(InputError, match="unencrypted"):
        client.Client(server.url, TOKEN)


def test_tls_is_verified_against_the_ca_file(ykui, write):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Yunikorn(REST, tls=context) as secure:
        assert "not trusted" in ykui("attach", secure.url, "--once").err
        assert ykui("attach", secure.url, "--once", "--ca-file", write("ca.pem", authority.cert_pem.bytes())).code == 0
        assert "cannot be read as a CA" in ykui("attach", secure.url, "--once", "--ca-file", write("ca.pem", "no")).err
