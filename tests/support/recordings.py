"""Recordings of the real nights, made by the recorder from the test server."""

import json
import lzma
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.server import NIGHTS, Night
from ykui.observed.client import Client
from ykui.observed.pacing import Stopwatch
from ykui.observed.recorder import Recorder
from ykui.observed.store import Store

_folder = TemporaryDirectory()


def record(server, path, seconds, watcher=None):
    """One run of the recorder, with a poll at each of these seconds."""
    with closing(Client(server.url)) as client, closing(Store(path)) as store:
        recorder = Recorder(client, store, Stopwatch(lambda: server.second), watcher)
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


def true_pods(release, name="pods"):
    with lzma.open(NIGHTS / f"{release}-{name}.jsonl.xz", "rt") as lines:
        return [json.loads(line) for line in lines]
