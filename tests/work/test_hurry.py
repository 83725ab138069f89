"""At full speed a large run is copied less often, and the copies are made up for when it is paused."""

from itertools import count

from tests.work.test_screen import STEADY
from yksched.engine import time_machine as module
from yksched.engine.time_machine import END, TimeMachine


def test_a_large_run_in_a_hurry_has_fewer_checkpoints_and_says_that_its_gaps_are_long(monkeypatch):
    monkeypatch.setattr(module, "perf_counter", count(step=0.005).__next__)  # Each step seems to take 5 ms,
    monkeypatch.setattr(module, "_seconds_to_copy", lambda simulation: 0.05)  # and a copy ten times as long.
    calm, hurried = TimeMachine(STEADY), TimeMachine(STEADY)
    hurried.is_in_a_hurry = True
    for each in (calm, hurried):
        each.seek(END)
    assert 0 < len(hurried.checkpoints) - 1 < (len(calm.checkpoints) - 1) / 2
    assert (calm.has_long_gaps, hurried.has_long_gaps) == (False, True)
    assert calm.decisions == hurried.decisions
