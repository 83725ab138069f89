"""`ykui check` and deadlines by the clock."""

import pytest

from tests.support.building import app, node, pods, scenario
from ykui.check.scenario_traps import workload_traps


def job(name, at, **more):
    return app(name, pods("p", 1, duration="1m"), at=at, **more)


@pytest.mark.parametrize(
    ("apps", "warned"),
    [
        ([job("a", "6h10m", deadline="06:00")], ["app a"]),
        ([job("a", "6h", deadline="06:00")], ["app a"]),
        ([job("a", "5h59m", deadline="06:00")], []),
        ([job("a", "12h", deadline="06:00")], []),
        ([job("a", "5h30m", count=3, every="1h", deadline="06:00")], ["apps a-1 and a-2"]),
        ([job("a", "6h10m", deadline="2026-03-05 06:00"), job("b", "0s", deadline="23h")], []),
        ([job("a", "5h"), job("b", "0s", after="a", delay="2h", deadline="06:00")], []),
        ([job("a", "7h"), job("b", "0s", after="a", deadline="06:00")], ["app b"]),
    ],
)
def test_a_time_of_day_that_has_just_passed(apps, warned):
    traps = workload_traps(scenario(start="2026-03-04 00:00 UTC", nodes=[node("n", 4)], apps=apps))
    assert [trap.where for trap in traps] == warned
