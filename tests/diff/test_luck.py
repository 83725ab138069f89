"""`diff --repeat`."""

import pytest

from tests.diff.test_apps import diff_of_case, diff_of_scenarios
from tests.support.building import app, node, pods, scenario
from yksched.results.conditions import parse_conditions
from yksched.results.sources import simulate
from ykui.diff.luck import Variant, judge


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


@pytest.mark.parametrize(("slow", "fast", "holding", "noise"), [(4, 1, 1, 0), (3, 2, 1, 0), (2, 2, 1, 0), (2, 3, 0, 1)])
def test_a_condition_fails_the_diff_if_it_holds_in_at_least_half_of_the_variants(slow, fast, holding, noise):
    waits_1m = simulate(scenario(**two_apps("60s", "65s")))
    waits_10m = simulate(scenario(**two_apps("65s", "60s")))
    variants = [Variant(waits_1m, waits_10m)] * slow + [Variant(waits_1m, waits_1m)] * fast
    (condition,) = parse_conditions("longest>5m")
    judgement = judge(condition, variants)
    assert (len(judgement.holding), len(judgement.noise)) == (holding, noise)
