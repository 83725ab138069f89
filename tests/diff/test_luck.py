"""`diff --repeat`."""

from tests.diff.test_apps import diff_of_case, diff_of_scenarios
from tests.support.building import app, node, pods


def two_apps(short_at, long_at):
    """Whichever gets the only node first, the other waits: for 1m, or for 10m."""
    apps = [
        app("short", pods("p", 1, duration="1m"), at=short_at),
        app("long", pods("p", 1, duration="10m"), at=long_at),
    ]
    return {"nodes": [node("n", 1)], "apps": apps}


def test_a_difference_that_luck_can_make_is_noise_and_does_not_fail(ykui, write):
    arguments = two_apps("60s", "61s"), two_apps("61s", "60s"), "--fail-if", "p95>+10%"
    assert diff_of_scenarios(ykui, write, *arguments).code == 1
    repeated = diff_of_scenarios(ykui, write, *arguments, "--repeat", "8", "--json")
    assert repeated.code == 0
    assert repeated.json["ranges"]["root.a"]["p95"]["noise"]
    assert [each["condition"] for each in repeated.json["noise"]] == ["p95>+10%"]


def test_a_real_change_still_fails(ykui, write):
    arguments = two_apps("1m", "90s"), two_apps("90s", "1m"), "--fail-if", "p95>+10%", "--repeat", "8"
    repeated = diff_of_scenarios(ykui, write, *arguments)
    assert repeated.code == 1
    assert any(line.startswith("root.a  95th") and line.endswith("longer") for line in repeated.out.splitlines())
    assert diff_of_case(ykui, "starved", "--fail-if", "starved", "--repeat", "3").code == 1
