"""Recordings of the real nights, made by the recorder from the test server."""

import json
import lzma
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.server import NIGHTS, Night
from ykui.observed.client import Client
from ykui.observed.clocks import Stopwatch
from ykui.observed.recorder import Recorder
from ykui.observed.store import Store

_folder = TemporaryDirectory()


@contextmanager
def recorder_of(server, path, watcher=None):
    with closing(Client(server.url)) as client, closing(Store(path)) as store:
        recorder = Recorder(client, store, Stopwatch(lambda: server.second), watcher)
        recorder._dumps._patience = 60  # A busy machine must not change what is recorded.
        yield recorder


def record(server, path, seconds, watcher=None):
    """One run of the recorder, with a poll at each of these seconds."""
    with recorder_of(server, path, watcher) as recorder:
        for second in seconds:
            server.second = second
            recorder.poll()


@cache
def recorded_night(release):
    """The path of a recording of the whole night. Tests share it, and must not change it."""
    path = Path(_folder.name, f"night-{release}.ykr")
    with Night(release) as server:
        record(server, path, range(0, 490, 10))
    return path


def recovery_events(apps, at):
    """What a scheduler says as it starts again: each app is new, and each running pod is allocated with no ask."""
    events = []
    for app in apps:
        about = {"type": 2, "objectID": app["applicationID"], "eventChangeType": 2, "timestampNano": at * 10**6}
        events.append(about | {"eventChangeDetail": 203})
        for pod in app.get("allocations", []):
            events.append(about | {"eventChangeDetail": 200, "referenceID": pod["allocationKey"]})
        for pod in app.get("requests", []):
            events.append(about | {"eventChangeDetail": 201, "referenceID": pod["allocationKey"]})
    return events


def true_pods(release, name="pods"):
    with lzma.open(NIGHTS / f"{release}-{name}.jsonl.xz", "rt") as lines:
        return [json.loads(line) for line in lines]
