"""Moments as ykui words them. In Berlin the clocks go forward on 29 March 2026, and back on 25 October."""

from yksched.scenario.dates import start_time
from yksched.units import DAY, HOUR, MINUTE
from ykui.wording.clock import SINCE_START, Clock


def clock_from(start, length):
    return Clock(start_time(start)).ending_at(length)


def test_a_moment_without_a_start_has_a_plus_sign():
    at = 5 * HOUR + 10 * MINUTE
    assert (SINCE_START(at), SINCE_START.short(at), SINCE_START.iso(at)) == ("+05:10:00.000", "+05:10:00", None)
    assert SINCE_START.cell(872_100) == "+14:32.100"


def test_one_night_needs_no_dates():
    clock = clock_from("2026-12-30 22:00 Europe/Berlin", 8 * HOUR)
    at = 7 * HOUR + 10 * MINUTE
    assert (clock(at), clock(at + 100), clock.cell(at)) == ("05:10:00 CET", "05:10:00.100 CET", "05:10:00.000")
    assert (clock.full(at), clock.iso(at)) == ("2026-12-31 05:10:00 CET", "2026-12-31T05:10:00.000+01:00")
    assert clock(DAY) == "31 Dec 22:00:00 CET"


def test_a_week_has_dates_from_its_first_moment():
    clock = clock_from("2026-12-30 22:00 UTC", 7 * DAY)
    assert (clock(0), clock.short(3 * DAY)) == ("30 Dec 22:00:00 UTC", "02 Jan 22:00:00")


def test_the_clocks_go_forward():
    clock = clock_from("2026-03-29 01:30 Europe/Berlin", 2 * HOUR)
    assert clock(HOUR) == "03:30:00 CEST"
    assert clock_from("2026-03-28 12:00 Europe/Berlin", 23 * HOUR)(23 * HOUR) == "29 Mar 12:00:00 CEST"


def test_the_hour_that_comes_twice_has_its_zone_even_in_a_column():
    clock = clock_from("2026-10-25 01:30 Europe/Berlin", 4 * HOUR)
    assert [clock.short(hours * HOUR) for hours in range(4)] == [
        "01:30:00",
        "02:30:00 CEST",
        "02:30:00 CET",
        "03:30:00",
    ]


def test_a_real_cluster_is_shown_in_utc_to_the_second():
    at = 1_782_873_015_250
    assert Clock.real(at - HOUR, at)(at) == "02:30:15 UTC"
    assert Clock.real(at - 2 * DAY, at)(at) == "01 Jul 02:30:15 UTC"


def test_ticks_are_round_by_the_clock_on_both_sides_of_a_change():
    clock = clock_from("2026-03-28 17:20 Europe/Berlin", DAY)
    ticks = clock.ticks(0, DAY, 6 * HOUR)
    assert [clock.tick(at) for at in ticks] == ["18:00", "29 Mar", "06:00", "12:00", "18:00"]
    assert [at // MINUTE for at in ticks] == [40, 400, 700, 1060, 1420]


def test_ticks_in_a_zone_that_is_half_an_hour_off():
    clock = clock_from("2026-03-28 17:20 Asia/Kolkata", 2 * HOUR)
    assert [clock.tick(at) for at in clock.ticks(0, 2 * HOUR, HOUR)] == ["18:00", "19:00"]
