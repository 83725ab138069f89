import gzip
import socket
import ssl
import time

import pytest
import trustme

from tests.support.recorded import REST
from tests.support.server import Yunikorn
from ykui.live import client

TOKEN = "s3cret-token"


def endless(pause):
    def route(handler):
        handler.answer(200, b"[")
        while True:
            handler.wfile.write(b" " * (1 if pause else 1 << 20))
            time.sleep(pause)

    return route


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
        (
            lambda handler: handler.answer(200, gzip.compress(b" " * (40 << 20), 1), Content_Encoding="gzip"),
            "larger than the limit",
        ),
        (endless(0), "larger than the limit"),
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
    server.routes["*"] = endless(0.01)
    with pytest.raises(client.LiveError, match=r"did not end within 0\.1 s"):
        client.Client(server.url).get("/ws/v1/partitions", client.Limit(1000, 0.1))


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
        assert result.code == 2 and "follows none to another host" in result.err and not other.requests
    assert server.requests[-1][1]["Authorization"] == f"Bearer {TOKEN}"


def test_the_token_never_crosses_a_network_in_the_clear(server, monkeypatch):
    monkeypatch.setattr(client, "_is_loopback", lambda host: False)
    with pytest.raises(client.LiveError, match="unencrypted"):
        client.Client(server.url, TOKEN)


def test_tls_is_verified_against_the_ca_file(ykui, write):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Yunikorn(REST, tls=context) as secure:
        assert "not trusted" in ykui("attach", secure.url, "--once").err
        assert ykui("attach", secure.url, "--once", "--ca-file", write("ca.pem", authority.cert_pem.bytes())).code == 0
        assert "cannot be read as a CA" in ykui("attach", secure.url, "--once", "--ca-file", write("ca.pem", "no")).err
