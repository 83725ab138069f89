"""Kubeconfigs as people have them, each against a server with TLS."""

import json
import os
import select
import socket
import ssl
import sys
import threading
from base64 import b64encode
from contextlib import ExitStack
from socketserver import ThreadingTCPServer

import pytest
import trustme

from tests.support.kubernetes import NODES, ApiServer, kubeconfig
from ykui.observed.kubectl import Kubectl, KubernetesError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the login plugins are shell scripts")
AUTHORITY = trustme.CA()
TRUST = {"certificate-authority-data": b64encode(AUTHORITY.cert_pem.bytes()).decode()}
SECRET = "hunter2"


@pytest.fixture
def secure(kubectl):
    with ExitStack() as servers:

        def start(name="127.0.0.1", needs_certificate=False):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            AUTHORITY.issue_cert(name).configure_cert(context)
            if needs_certificate:
                AUTHORITY.configure_trust(context)
                context.verify_mode = ssl.CERT_REQUIRED
            return servers.enter_context(ApiServer(context))

        yield start


def headers_sent_to(server):
    assert Kubectl().get(NODES, longest_silence=30)["items"] == []
    return server.requests[-1][1]


def plugin(write, script, command=None):
    path = write("bin/login", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": command or str(path), "interactiveMode": "Never"}}


def printing(**status):
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}
    return f"cat <<'END'\n{json.dumps(credential)}\nEND"


@pytest.mark.parametrize("command", [None, "./bin/login"], ids=["absolute", "relative"])
def test_an_exec_plugin_of_v1(command, secure, kubectl, write):
    server = secure()
    kubectl(kubeconfig(server, TRUST, plugin(write, printing(token="from-plugin"), command)))
    assert headers_sent_to(server)["Authorization"] == "Bearer from-plugin"


def test_a_certificate_from_an_exec_plugin(secure, kubectl, write):
    server = secure(needs_certificate=True)
    ours = AUTHORITY.issue_cert("recorder")
    script = printing(
        clientCertificateData=ours.cert_chain_pems[0].bytes().decode(),
        clientKeyData=ours.private_key_pem.bytes().decode(),
    )
    kubectl(kubeconfig(server, TRUST, plugin(write, script)))
    assert "Authorization" not in headers_sent_to(server)


def test_a_proxy_url(secure, kubectl):
    server = secure()
    port = int(server.url.rpartition(":")[2])
    asked = set()

    def tunnel(near, *_):
        with socket.create_connection(("127.0.0.1", port)) as far:
            asked.add(tuple(near.recv(4096).split()[:2]))
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if source is near else near).sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        kubectl(kubeconfig(server, TRUST | {"proxy-url": f"http://127.0.0.1:{proxy.server_address[1]}"}))
        headers_sent_to(server)
        proxy.shutdown()
    assert asked == {(b"CONNECT", f"127.0.0.1:{port}".encode())}


def test_a_tls_server_name(secure, kubectl):
    server = secure("api.example")
    kubectl(kubeconfig(server, TRUST | {"tls-server-name": "api.example"}))
    assert headers_sent_to(server)["Authorization"] == "Bearer a-token"


def test_a_context_with_no_user(api_server, kubectl):
    """That is the usual way to reach `kubectl proxy`, over plain http."""
    kubectl(kubeconfig(api_server) | {"users": [], "contexts": [{"name": "test", "context": {"cluster": "test"}}]})
    assert "Authorization" not in headers_sent_to(api_server)


def test_two_files(secure, write, monkeypatch):
    server = secure()
    config = kubeconfig(server, TRUST)
    users = write("users", json.dumps({"users": config.pop("users")}))
    monkeypatch.setenv("KUBECONFIG", f"{write('clusters', json.dumps(config))}{os.pathsep}{users}")
    assert headers_sent_to(server)["Authorization"] == "Bearer a-token"


def test_acting_as_another_user(secure, kubectl):
    server = secure()
    kubectl(kubeconfig(server, TRUST, {"token": "a-token", "as": "reader"}))
    assert headers_sent_to(server)["Impersonate-User"] == "reader"


def test_a_plugin_that_hangs_is_given_up(secure, kubectl, write):
    kubectl(kubeconfig(secure(), TRUST, plugin(write, "sleep 600")))
    with pytest.raises(KubernetesError, match=r"no answer within 0\.5 s"):
        Kubectl().get(NODES, longest_silence=0.5)


def test_no_error_shows_a_secret(secure, kubectl, write, night, path, ykui):
    server = secure()

    def assert_refused():
        result = ykui("record", night.url, "-o", path, "--kubernetes", "--for", "0s")
        assert (result.code, "--kubernetes" in result.err, SECRET in result.err) == (2, True, False), result.err

    kubectl(kubeconfig(server, TRUST, {"token": f"{SECRET}\n"}))
    assert_refused()
    for script in (printing(token=f"{SECRET}\n"), f"echo {SECRET}", f"echo {SECRET} >&2; exit 1"):
        kubectl(kubeconfig(server, TRUST, plugin(write, script)))
        assert_refused()
    kubectl(kubeconfig(server, TRUST | {"proxy-url": server.url.replace("https://", f"ftp://me:{SECRET}@")}))
    assert_refused()
    write("kubeconfig", f"users: [{{token: {SECRET}")
    assert_refused()
