"""The real process, on a pseudo-terminal."""

import signal
import sys

import pytest

from yksched import read_trace
from ykui.bench.screen import Terminal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
LEAVE_SCREEN = b"\x1b[?1049l"


@pytest.mark.parametrize(("arguments", "key"), [((), "q"), (("watch", "pod-slots", "--paused"), "q"), ((), "\x03")])
def test_quitting_restores_the_terminal_paused_or_not(arguments, key, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    terminal = Terminal(arguments, 80, 24)
    assert terminal.wait_for("golden ✓")
    terminal.press(key)
    assert terminal.close() == 0 and LEAVE_SCREEN in terminal.output


def test_a_recording_is_saved_when_the_app_is_terminated(server, tmp_path):
    terminal = Terminal(("attach", server.url, "--record", str(tmp_path / "live.jsonl")))
    assert terminal.wait_for("wide/task-1")
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.close() == 0 and LEAVE_SCREEN in terminal.output
    assert read_trace(tmp_path / "live.jsonl").decisions[-1].pending == 5


def test_the_header_names_the_release_that_was_asked_for():
    terminal = Terminal(("watch", "pod-slots", "--paused", "--yunikorn", "1.7"))
    assert terminal.wait_for("on YuniKorn 1.7")
    terminal.press("q")
    assert terminal.close() == 0
