"""Reading node pools."""

import pytest

from tests.support.building import app, node, pods, scenario
from yksched import InputError, scenario_to_data
from yksched.scenario.nodes import Autoscale


def pool(count=0, **autoscale):
    return node("spot", 4, count=count, autoscale={"max": 3} | autoscale)


def resize(**keys):
    return {"at": "5m", "resize_pool": {"name": "spot", "min": 0, "max": 8} | keys}


def test_new_bounds_are_written_as_they_were_given():
    assert scenario_to_data(scenario(nodes=[pool()], events=[resize()]))["events"] == [resize()]


def test_a_pool_has_defaults_and_any_entry_may_have_a_price():
    built = scenario(nodes=[node("fixed", 1, price=0.25), pool(min=2)])
    (spot,) = built.pools
    assert spot.autoscale == Autoscale(min=2, max=3, boot=120_000, idle=600_000)
    assert [group.price for group in built.nodes] == [0.25, None]


def test_an_event_or_a_daemon_may_name_a_node_that_the_pool_has_not_made_yet():
    daemon = app("x", pods("p", 1, required_node="spot-70"))
    built = scenario(nodes=[pool(), node("spot-07", 1)], apps=[daemon], events=[{"at": "1s", "cordon": "spot-9"}])
    assert built.events[0].change.name == "spot-9"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"nodes": [pool(count=4)]}, "count: 4 is above the pool's max of 3"),
        ({"nodes": [pool(min=4)]}, "min: 4 is above the pool's max of 3"),
        ({"nodes": [pool(count=None)]}, "a pool needs a name and a count"),
        ({"nodes": [pool(max=None)]}, "'max' is missing"),
        ({"nodes": [pool(), pool()]}, "two pools are called 'spot'"),
        ({"nodes": [pool(), node("spot-12", 1)]}, "the name 'spot-12' belongs to the pool spot"),
        ({"nodes": [pool()], "events": [{"at": "1s", "add_nodes": node("spot", 1, count=1)}]}, "belongs to the pool"),
        ({"events": [{"at": "1s", "add_nodes": pool()}]}, "add_nodes cannot add a pool"),
        ({"nodes": [pool()], "events": [{"at": "1s", "cordon": "spot-01"}]}, "no node called 'spot-01'"),
        ({"nodes": [pool()], "apps": [app("x", pods("p", 1, running_on="spot-0"))]}, "no node called 'spot-0'"),
        ({"nodes": [pool(max=100_000), node("n", 1)]}, "100,001 nodes, more than the limit"),
        ({"nodes": [pool()], "events": [resize(name="spto")]}, "no pool called 'spto'; did you mean 'spot'"),
        ({"nodes": [pool()], "events": [resize(min=9)]}, "min: 9 is above the pool's max of 8"),
        ({"nodes": [pool()], "events": [resize(min=None)]}, "needs both min and max"),
        ({"nodes": [pool(), node("n", 1)], "events": [resize(max=100_000)]}, "100,001 nodes, more than the limit"),
        ({"nodes": [node("n", 1, price="0,75")]}, "'0,75' is not a price"),
        ({"nodes": [node("n", 1, price=-1)]}, "'-1' is not a price"),
    ],
)
def test_a_faulty_pool_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        scenario(**keys)
