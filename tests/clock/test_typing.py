"""Moments as people type them."""

import re

import pytest

from yksched.scenario.dates import start_time
from yksched.units import DAY, HOUR, MINUTE, SECOND
from ykui.wording.clock import SINCE_START, Clock
from ykui.wording.typed_times import parse_moment

NIGHT = Clock(start_time("2026-12-30 22:00 Europe/Berlin")).ending_at(8 * HOUR)
WEEK = NIGHT.ending_at(7 * DAY)
OPEN = Clock(NIGHT.zero)
SPRING = Clock(start_time("2026-03-29 01:00 Europe/Berlin")).ending_at(5 * HOUR)
AUTUMN = Clock(start_time("2026-10-25 01:00 Europe/Berlin")).ending_at(5 * HOUR)
TEN_PAST_FIVE = 7 * HOUR + 10 * MINUTE


@pytest.mark.parametrize(
    ("clock", "text", "at"),
    [
        *((NIGHT, text, TEN_PAST_FIVE) for text in ("05:10", "5:10", "05:10:00 cet", "04:10 UTC", "23:10-05:00")),
        *((WEEK, text, TEN_PAST_FIVE) for text in ("2026-12-31 05:10", "31 Dec 05:10", "2026-12-31T04:10Z")),
        *((NIGHT, text, 872 * SECOND) for text in ("14m32s", "+00:14:32", "14:32.0")),
        (NIGHT, "23:00:00", HOUR),  # The run is shorter than 23 hours.
        (NIGHT.ending_at(HOUR), "00:14:32", 872 * SECOND),  # It ends before midnight.
        (WEEK, "2 Jan 22:00", 3 * DAY),
        (OPEN, "05:10", TEN_PAST_FIVE),
        (SPRING, "03:30", 90 * MINUTE),
        (AUTUMN, "02:30 CEST", 90 * MINUTE),
        (AUTUMN, "02:30 CET", 150 * MINUTE),
        (AUTUMN, "03:30", 210 * MINUTE),
        (SINCE_START, "00:14:32", 872 * SECOND),
        (SINCE_START.ending_at(HOUR), "14:32", 872 * SECOND),
    ],
)
def test_a_time_with_one_meaning(clock, text, at):
    assert parse_moment(text, clock) == at


@pytest.mark.parametrize(
    ("clock", "text", "words"),
    [
        (NIGHT, "00:14:32", "write 2026-12-31 00:14:32 CET for the time of day, or +00:14:32 for so long after"),
        (NIGHT, "07:00", "not in the run, which runs from 2026-12-30 22:00:00 CET to 2026-12-31 06:00:00 CET"),
        (NIGHT, "+05:10", "write 5m10s or 5h10m"),
        (NIGHT, "05:10 EST", "names a zone that Europe/Berlin does not have"),
        (NIGHT, "24:10", "not a time by the clock"),
        (NIGHT, "soon", "not a time of day in Europe/Berlin (22:00)"),
        (WEEK, "05:10", "Give the date too: 2026-12-31 05:10:00 CET"),
        (WEEK, "30 Feb 05:10", "not in the run"),
        (SPRING, "02:30", "the clocks go forward"),
        (SPRING, "2026-03-29 02:30", "the clocks go forward"),
        (AUTUMN, "02:30", "the clocks go back: write 2026-10-25 02:30:00 CEST or 2026-10-25 02:30:00 CET"),
        (Clock(AUTUMN.zero), "02:30", "the clocks go back"),
        (
            SINCE_START.ending_at(8 * HOUR),
            "05:10",
            "write 5m10s or 5h10m. For a time of day, the scenario needs a start",
        ),
        (SINCE_START, "2026-12-31 05:10", "the scenario has no start"),
    ],
)
def test_a_time_with_two_meanings_or_none(clock, text, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        parse_moment(text, clock)


@pytest.mark.parametrize("clock", [NIGHT, WEEK, SPRING, AUTUMN, SINCE_START.ending_at(DAY)])
def test_what_a_sentence_shows_can_be_typed(clock):
    for at in range(0, clock.last, clock.last // 17):
        assert parse_moment(clock(at), clock) == at
