"""Breakpoints on waits and on the pods of a queue."""

import pytest

from tests.support.building import app, node, pods, scenario
from yksched.engine.time_machine import END
from ykui.playback.breakpoints import parse_breakpoint
from ykui.playback.run import Run
from ykui.playback.setup import RunSetup

# One pod runs at a time, for 100 s. Those of x arrive at 0 s, and those of y at 30 s.
APPS = [app("x", pods("p", 1, count=2, duration="100s")), app("y", pods("p", 1, count=2, duration="100s"), at="30s")]
BUILT = scenario(version=1, nodes=[node("n", 1)], apps=APPS)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("waited>1m", [60_100, 90_100]),
        ("waited >= 1m app=y", [90_000]),
        ("waited>200s", [230_100]),
        ("waited>1h", []),
        ("queue=root.* pending>=3", [30_000]),
        ("queue=root pending=1 running=1", [200_000]),
    ],
)
def test_it_stops_at_each_moment_in_both_directions(text, times):
    run = Run(RunSetup(BUILT), [parse_breakpoint(text)])
    forwards = []
    while run.advance(END, lambda: True):
        forwards.append(run.now)
    backwards = []
    while run.go_to_previous_hit(lambda: True):
        backwards.append(run.now)
    assert forwards == times
    assert [time for time in backwards if time] == times[::-1]


@pytest.mark.parametrize("text", ["waited<1m", "waited>soon", "preempt waited>1m", "app=x pending>1"])
def test_terms_that_do_not_go_together_are_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        parse_breakpoint(text)
