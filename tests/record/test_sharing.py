"""Other programs that use the file while it is being recorded."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.recordings import record, recorder_of
from ykui.observed.events import Gap, GapCause
from ykui.observed.store import StoreError, read_recording

ZERO = 1_798_746_483_000


def poll_at(recorder, night, *seconds):
    for night.second in seconds:
        recorder.poll()


def test_a_second_recorder_is_refused_and_the_first_goes_on(night, path, ykui):
    link = path.with_name("link.ykr")
    with recorder_of(night, path) as first:
        link.symlink_to(path)
        words = [sys.executable, "-m", "ykui", "record", night.url, "-o", link]
        second = subprocess.run(words, capture_output=True, text=True, timeout=60)
        assert (second.returncode, "another ykui record is writing to it" in second.stderr) == (2, True)
        poll_at(first, night, 10)
        assert ykui("record", night.url, "-o", path).code == 2
        poll_at(first, night, 20)
    assert (read_recording(path).ended_at, read_recording(path).gaps) == (ZERO + 20_000, [])
    assert sorted(path.parent.iterdir()) == [link, path]


def test_an_open_cursor_holds_nothing_up(night, path):
    with closing(sqlite3.connect(path)) as database, recorder_of(night, path) as recorder:
        poll_at(recorder, night, 10)
        cursor = database.execute("SELECT * FROM events")
        cursor.fetchone()
        poll_at(recorder, night, 20, 30)
        assert (read_recording(path).ended_at, read_recording(path).gaps) == (ZERO + 30_000, [])


def test_a_write_lock_is_outlasted_and_nothing_is_lost(night, path, ykui, clock):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        steps = {20: "BEGIN IMMEDIATE", 35: "ROLLBACK"}
        clock.after_sleep = lambda second: database.execute(steps.get(second, ""))
        result = ykui("record", night.url, "-o", path, "--for", "40s", "--interval", "10s")
    assert (result.code, "another program has locked it" in result.err) == (0, True)
    recording = read_recording(path)
    assert recording.gaps == [Gap(ZERO + 10_000, ZERO + 35_000, GapCause.FILE_LOCKED)]
    assert len(recording.events) == sum(event["type"] != 5 for event in night.recorded_events())


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted")
def test_polls_are_not_written_to_a_file_that_is_gone(night, path):
    with recorder_of(night, path) as recorder:
        path.unlink()
        with pytest.raises(StoreError, match="has been moved, deleted or replaced"):
            recorder.poll()


def test_a_copy_is_whole_and_alone_and_can_be_renewed(night, path, ykui):
    copy = path.parent / "copies/so-far.ykr"
    copy.parent.mkdir()
    with closing(sqlite3.connect(path)) as database, recorder_of(night, path) as recorder:
        poll_at(recorder, night, 10)
        database.execute("BEGIN")
        database.execute("SELECT * FROM progress")  # Now later polls are only in the log.
        for second, length in ((20, "10s"), (30, "20s")):
            poll_at(recorder, night, second)
            assert f"holds {length} from" in ykui("record", "--copy", path, "-o", copy).out
            assert list(copy.parent.iterdir()) == [copy]
            assert read_recording(copy).pods == read_recording(path).pods


def test_a_copy_replaces_nothing_else(night, path, write, ykui):
    record(night, path, [10])
    ykui("record", "--copy", path, "-o", "early.ykr")
    record(night, path, [20])
    record(night, path.with_name("other.ykr"), [30])
    for source, target in (("early.ykr", path), (path, path), ("other.ykr", path), (path, write("notes", "mine"))):
        before = target.read_bytes()
        assert "is not an earlier copy" in ykui("record", "--copy", source, "-o", target).err
        assert target.read_bytes() == before
    assert ykui("record", "--copy", path, "-o", "no/such/folder.ykr").code == 2
    assert ykui("record", night.url, "--copy", path, "-o", "new.ykr").code == 2
