"""When the machine, and not the input, is at fault."""

import errno
import os
import signal
import subprocess
import sys

import pytest

from tests.run.test_command import QUEUED, YKUI
from tests.simulator.test_endings import circle_of_preemption
from tests.support.building import scenario_text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX signals")


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen(
        [*YKUI, "run", "spark-teams", "--trace", "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("arguments", [("--trace", "-"), ("--json",), (), ("--cycles", "/dev/full")])
def test_a_full_disk_is_a_message(arguments):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run([*YKUI, "run", "pod-slots", *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2 and result.stderr.strip().endswith("No space left on device")


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_leaves_the_old_trace_whole_and_no_draft(name, code, write, tmp_path):
    number = getattr(signal, name)
    scenario = write("s.yaml", scenario_text(**circle_of_preemption(), until="9000h"))
    old = write("t.jsonl", "old")
    with subprocess.Popen(
        [*YKUI, "run", scenario, "--trace", old, "--force"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not any(path.stat().st_size for path in tmp_path.glob(".*.tmp")):
            assert process.poll() is None
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", code)
    assert old.read_text() == "old" and sorted(tmp_path.iterdir()) == [scenario, old]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_golden_that_cannot_be_written_stays_whole(code, ykui, write, monkeypatch, tmp_path):
    ykui("verify", write("s.yaml", QUEUED), "--update")
    before = (tmp_path / "s.jsonl").read_text()

    def refuse(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", refuse)
    result = ykui("verify", write("s.yaml", QUEUED.replace("10s", "11s")), "--update")
    assert result.code == 2 and f"s.jsonl: cannot be written: {os.strerror(code)}" in result.err
    assert (tmp_path / "s.jsonl").read_text() == before and len(list(tmp_path.iterdir())) == 2


def test_an_escape_code_in_a_file_name_or_a_key_is_spelt_out(ykui, write):
    result = ykui("run", write("\x1b[31m.yaml", 'version: 1\n"\\e]0;x\\a": 1'))
    assert result.code == 2 and "\x1b" not in result.err and result.err.count("\\x1b") == 2
