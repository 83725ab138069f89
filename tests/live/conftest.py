from contextlib import ExitStack, closing

import pytest

from tests.support.server import Night
from ykui.live.cluster import LiveCluster
from ykui.observed.client import Client


@pytest.fixture
def night(monkeypatch):
    """Starts a server that plays the night of a release, from a second of it."""
    monkeypatch.delenv("YKUI_TOKEN", raising=False)
    with ExitStack() as servers:
        yield lambda release, second=0: servers.enter_context(Night(release, second))


@pytest.fixture
def polls():
    """For a server, gives a function that polls it at a second of its recording."""
    with ExitStack() as clients:

        def of(server, **options):
            client = clients.enter_context(closing(Client(server.url)))
            cluster = LiveCluster(client, clock=lambda: server.second, **options)

            def poll_at(second):
                server.second = second
                return cluster.poll()

            return poll_at

        yield of
