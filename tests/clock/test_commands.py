"""One night by the clock, through the commands and on the screen. `late` comes at 23:00, and waits until 05:00."""

from pathlib import Path

import pytest

from tests.support.building import app, node, pods, scenario, scenario_text
from tests.support.driving import driving, in_a_loop
from yksched.scenario.dates import start_time
from yksched.units import HOUR
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.report.charts import TimeAxis
from ykui.wording.clock import Clock

NIGHT = {
    "start": "2026-12-30 22:00 Europe/Berlin",
    "nodes": [node("n", 1)],
    "apps": [app("early", pods("p", 1, duration="7h")), app("late", pods("p", 1, duration="1h"), at="1h")],
}


@pytest.fixture
def night(write):
    return write("night.yaml", scenario_text(**NIGHT))


def test_why_takes_and_gives_times_of_day(ykui, night):
    assert ykui("why", night, "late/p-0", "--at", "05:10", "--json").json["t"] == 25_800_000
    out = ykui("why", night, "late/p-0", "--at", "05:10").out
    assert "late/p-0 at 05:10:00 CET: running" in out
    assert "since 05:00:0" in out


def test_why_knows_the_end_of_a_run_without_until(ykui, write):
    long = write("long.yaml", scenario_text(**NIGHT | {"apps": [app("a", pods("p", 1, duration="3d"))]}))
    result = ykui("why", long, "a", "--at", "05:10")
    assert result.code == 2
    assert "comes more than once in the run" in result.err


def test_a_run_until_a_time_of_day_with_its_files(ykui, night):
    out = ykui("run", night, "--until", "01:30", "--series", "s.csv", "--cycles", "c.csv").out
    assert "3h 30m of simulated time, from 2026-12-30 22:00:00 CET to 2026-12-31 01:30:00 CET" in out
    series, cycles = (Path(name).read_text().splitlines() for name in ("s.csv", "c.csv"))
    assert series[0].endswith(",oldest_wait_ms,time")
    assert series[-1].startswith("12600000,root.a,")
    assert series[-1].endswith(",2026-12-31T01:30:00.000+01:00")
    assert cycles[0].endswith(",simulator_ns,time")
    assert cycles[1].endswith(",2026-12-30T22:00:00.000+01:00")


def test_until_is_never_taken_for_minutes_in_silence(ykui):
    result = ykui("run", "spark-teams", "--until", "06:00")
    assert result.code == 2
    assert "write 6m or 6h" in result.err


def test_the_axis_of_a_report_never_runs_backwards():
    axis = TimeAxis.until(4 * HOUR, Clock(start_time("2026-10-25 01:00 Europe/Berlin")))
    shown = [axis.x(edge) for edge in axis.edges]
    assert shown == sorted(shown)
    assert (shown[0], shown[-1], axis.title) == ("2026-10-25 01:00:00", "2026-10-25 04:00:00", "time in Europe/Berlin")


@in_a_loop
async def test_the_screen_goes_by_the_clock():
    async with driving(Player(RunSetup(scenario(**NIGHT, until="8h"), paused=True))) as ui:
        await ui.sees("22:00:00.000 CET", "→ 06:00")
        await ui.answer("g", "23:30")
        await ui.sees("23:30:00.000 CET", "decision 6 at 23:00:02.500 CET")
