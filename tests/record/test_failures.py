"""A kill, a full disk, an outage, a restart and a wrapped buffer lose nothing that is not marked."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.recordings import record, recovery_events
from yksched.errors import InputError
from ykui.observed.events import GapCause
from ykui.observed.store import read_recording

ZERO = 1_798_746_483_000
APPS = "/ws/v1/partition/default/applications/active"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and ulimit")


def lives(path):
    return {pod.key: (pod.app, pod.node, pod.started_at, pod.ended_at, pod.why) for pod in read_recording(path).pods}


def gaps(path):
    return [(gap.start - ZERO, gap.end - ZERO, gap.cause) for gap in read_recording(path).gaps]


def assert_same_as_unbroken(night, path, seconds):
    unbroken = path.with_name("unbroken.ykr")
    record(night, unbroken, seconds)
    assert lives(path) == lives(unbroken)
    assert read_recording(path).events == read_recording(unbroken).events


KILLED_WHILE_SAVING = """
import os, signal, sys
from ykui.cli.main import main
from ykui.observed.store import Store

def save_and_die(store, schema, lives):
    save(store, schema, lives)
    store._database.execute("PRAGMA cache_size = 1")
    store._database.execute("INSERT INTO texts VALUES (NULL, 0, zeroblob(500000))")  # It spills into the file.
    os.kill(os.getpid(), signal.SIGKILL)

save = Store.save_lives
Store.save_lives = save_and_die
main()
"""


@posix_only
def test_a_kill_in_the_middle_of_saving_loses_only_that_poll(night, path, ykui):
    record(night, path, [10, 20])
    night.second = 50
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, "record", night.url, "-o", path])
    assert killed.returncode == -signal.SIGKILL
    assert path.with_name("night.ykr-wal").exists()
    assert read_recording(path).ended_at == ZERO + 20_000
    night.second = 60
    result = ykui("record", night.url, "-o", path, "--for", "0s")
    assert "holds 50s from 2026-12-31 19:48:13 UTC" in result.out
    assert gaps(path) == [(20_000, 60_000, GapCause.NOT_RECORDING)]
    assert_same_as_unbroken(night, path, range(10, 70, 10))


@posix_only
def test_a_full_disk_ends_the_command_and_the_same_command_goes_on(night, path, ykui):
    record(night, path, [10, 20])
    night.second = 200
    blocks = path.stat().st_size // 512
    command = f"ulimit -f {blocks}; '{sys.executable}' -B -m ykui record {night.url} -o '{path}'"
    result = subprocess.run(["sh", "-c", command], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "It holds all earlier polls, and the same command goes on with it" in result.stderr
    assert read_recording(path).ended_at == ZERO + 20_000
    assert ykui("record", night.url, "-o", path, "--for", "0s").code == 0
    assert_same_as_unbroken(night, path, range(10, 210, 10))


@posix_only
def test_ctrl_c_is_the_usual_end(night, path):
    night.second = 10
    words = [sys.executable, "-m", "ykui", "record", night.url, "-o", path]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        night.routes[APPS] = lambda handler: process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert (process.returncode, out) == (0, f"{path} holds no poll yet.\n")


def test_an_outage_is_outlasted_and_marked(night, path, ykui):
    def fail_once(handler):
        night.second = 60
        del night.routes[APPS]
        handler.connection.close()

    def answer_and_fail_next(handler):
        night.routes[APPS] = fail_once
        handler.answer(200, night.recorded(APPS))

    night.second = 20
    night.routes[APPS] = answer_and_fail_next
    result = ykui("record", night.url, "-o", path, "--for", "30s", "--interval", "100ms")
    assert result.code == 0
    assert "ykui keeps trying" in result.err
    assert "Gap from 2026-12-31 19:48:23 UTC to 2026-12-31 19:49:03 UTC: YuniKorn did not answer." in result.err
    assert_same_as_unbroken(night, path, range(20, 70, 10))


def test_after_the_buffer_has_wrapped_what_ended_unseen_is_marked(night, path):
    record(night, path, [10, 20])
    seen = len(night.recorded_events())
    night.second = 100
    night.lowest_event = len(night.recorded_events())
    record(night, path, [110])
    recording = read_recording(path)
    assert (recording.gaps[-1].cause, recording.gaps[-1].lost) == (GapCause.EVENTS_LOST, night.lowest_event - seen)
    pods = {pod.name: pod for pod in recording.pods}
    assert (pods["query-0-part0-0"].why, pods["query-0-part0-0"].ended_at) == ("unknown", ZERO + 20_000)
    assert (pods["shop-replica-0"].ended_at, pods["shop-replica-0"].start_is_exact) == (None, True)
    assert not pods["train-2-rank-0"].start_is_exact


def test_a_restart_is_marked_and_what_outlives_it_keeps_its_times(night, path):
    record(night, path, [10, 20])
    before = read_recording(path)
    night.instance = "second"
    night.recorded_events = list
    night.routes[APPS] = lambda handler: handler.answer(200, b"null")  # It has not recovered yet.
    record(night, path, [30])
    assert all(pod.ended_at for pod in read_recording(path).pods)
    del night.routes[APPS]
    night.second = 60
    events = recovery_events(json.loads(night.recorded(APPS)), ZERO + 60_000)
    night.recorded_events = lambda: events
    record(night, path, [60])

    after = read_recording(path)
    assert (20_000, 30_000, GapCause.RESTART) in gaps(path)
    pods = {pod.name: pod for pod in after.pods}
    assert pods["shop-replica-0"] in before.pods
    assert not pods["train-0-rank-0"].start_is_exact
    assert [app for app in after.apps if app.id == "shop"] == [app for app in before.apps if app.id == "shop"]


def test_what_cannot_be_recorded_is_refused_and_no_file_is_harmed(night, path, write, ykui):
    notes = write("notes.txt", "my notes " * 100)
    assert "cannot be used for a recording" in ykui("record", night.url, "-o", notes).err
    assert notes.read_text() == "my notes " * 100
    other = write("other.db", b"")
    with closing(sqlite3.connect(other)) as database:
        database.execute("CREATE TABLE mine (x)")
    assert "not a recording" in ykui("record", night.url, "-o", other).err
    assert ykui("record", night.url, "-o", "no/such/folder.ykr").code == 2

    record(night, path, [400])
    night.second = 10
    assert "another cluster" in ykui("record", night.url, "-o", path).err

    night.routes["/ws/v1/events/batch"] = lambda handler: handler.answer(500, b'{"message": "tracking is disabled"}')
    assert "tracking is disabled" in ykui("record", night.url, "-o", "new.ykr").err
    assert not path.with_name("new.ykr").exists()


def test_a_file_that_is_no_whole_recording_is_refused_by_the_reader(night, path, write):
    record(night, path, [100])
    cut = write("cut.ykr", path.read_bytes()[:20_000])
    damaged = write("damaged.ykr", path.read_bytes().replace(b'"vcore":3000', b'"vcore":8000'))
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    cases = {
        path: "version 2",
        damaged: "is damaged",
        cut: "cannot be read as a recording",
        write("empty.ykr", b""): "is empty",
        write("text.ykr", "hello " * 100): "not a database",
        path.with_name("absent.ykr"): "no such file",
    }
    for file, words in cases.items():
        with pytest.raises(InputError, match=words):
            read_recording(file)
