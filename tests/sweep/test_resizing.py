"""Pods, DaemonSets and events follow the nodes, and `load` copies only jobs."""

import pytest

from tests.support.building import app, node, pods, scenario
from yksched import InputError, simulate, validated, with_overrides
from yksched.variants.luck import with_luck
from yksched.variants.overrides import apply_overrides


def changed(built, **overrides):
    """Keywords such as w_count stand for nodes.w.count. The result must survive being saved and opened."""
    paths = {f"nodes.{key.replace('_', '.')}": str(value) for key, value in overrides.items()}
    return validated(with_overrides(built, paths))


def agents(*nodes, **more):
    return [pods(f"agent-{name}", 1, required_node=name, **more) for name in nodes]


def required_nodes(built):
    return [group.required_node for each in built.apps for group in each.pods if group.required_node]


@pytest.mark.parametrize("mark", [{}, {"daemon_set": "agent"}], ids=["stored by 0.2.1", "marked"])
def test_a_daemon_set_follows_the_entry_that_it_runs_on(mark):
    nodes = [node("w", 4, count=2), node("gpu", 4, count=1)]
    built = scenario(nodes=nodes, apps=[app("ops", *agents("w-0", "w-1", **mark))])
    assert required_nodes(changed(built, w_count=4, gpu_count=3)) == ["w-0", "w-1", "w-2", "w-3"]
    assert required_nodes(changed(built, w_count=1)) == ["w-0"]
    assert changed(built, w_count=0).apps == ()
    assert len(apply_overrides(built, {"nodes.w.count": "3"}).notes) == (0 if mark else 1)


def test_a_daemon_set_that_knows_its_nodes_reaches_an_entry_that_had_none():
    wanted = {"name": "driver", "nodes": {"node_selector": {"gpu": "yes"}, "tolerations": ["gpu"]}}
    gpus = {"count": 0, "labels": {"gpu": "yes"}}
    nodes = [
        node("w", 4),
        node("g", 4, taints=["gpu:NoSchedule"], **gpus),
        node("x", 4, taints=["x:NoSchedule"], **gpus),
    ]
    built = scenario(nodes=nodes, apps=[app("ops", pods("driver", 1, count=0, daemon_set=wanted))])
    grown = changed(built, w_count=2, g_count=2, x_count=2)
    assert required_nodes(grown) == ["g-0", "g-1"]
    assert simulate(grown).apps["ops"].running == 2


def test_a_node_gets_one_pod_of_a_daemon_set_whose_pods_are_each_an_app():
    apps = [app(name, *agents(name, running_on=name, daemon_set="agent"), pinned=True) for name in ("w-0", "w-1")]
    grown = changed(scenario(nodes=[node("w", 4, count=2)], apps=apps), w_count=3)
    assert sorted(group.running_on.of(0) for each in grown.apps for group in each.pods) == ["w-0", "w-1", "w-2"]


def test_a_job_that_requires_a_node_is_never_dropped_with_it():
    built = scenario(nodes=[node("w", 4, count=2)], apps=[app("x", *agents("w-0", "w-1", duration="1m"))])
    with pytest.raises(InputError, match="no node called 'w-1'"):
        changed(built, w_count=1)


def test_a_pod_whose_node_is_taken_away_waits_again_from_time_0():
    group = pods("p", 1, names=["a", "b", "c"], running_on=["w-1", "w-0"], reserved_on=["w-1"], age="3h")
    group |= {"duration": ["1m", "10m", "2m"]}
    nodes = [node("w", 1, count=2, taints=["spot:NoSchedule"])]
    smaller = changed(scenario(nodes=nodes, apps=[app("x", group, pinned=True)]), w_count=1)
    (kept,) = smaller.apps[0].pods
    assert (kept.names, kept.running_on.pods, kept.reserved_on.pods) == (("b", "a", "c"), 1, 0)
    assert (kept.durations, kept.ages) == ((600_000, 60_000, 120_000), (3 * 3_600_000, 0, 3 * 3_600_000))
    # It tolerates the taint that it ran under. b ends at 10m, and then come c, the older, for 2m, and a for 1m.
    assert simulate(smaller).apps["x"].finished_ms == 13 * 60_000


def test_a_smaller_node_keeps_its_daemon_set_and_the_pods_that_fit():
    apps = [
        app("x", pods("p", 1, count=3, running_on="w", duration="10m"), pinned=True),
        app("ops", *agents("w", running_on="w"), pinned=True),
    ]
    result = simulate(changed(scenario(nodes=[node("w", 4)], apps=apps), w_capacity_cpu=3))
    assert result.queues["root.a"].peak_usage["vcore"] == 3000
    assert result.apps["x"].finished_ms == 20 * 60_000


def test_events_follow_their_node():
    events = [
        {"at": "1m", "cordon": "w-1"},
        {"at": "2m", "remove_node": "w-1"},
        {"at": "3m", "remove_node": "w-0"},
        {"at": "4m", "add_nodes": node("w", 4, count=2)},
    ]
    smaller = changed(scenario(nodes=[node("w", 4, count=2)], events=events), w_count=1, w_capacity_cpu=8, w_price=2)
    removal, addition = smaller.events
    back = addition.change.nodes
    assert (removal.change.name, back.names(), back.capacity, back.price) == ("w-0", ["w-0"], {"vcore": 8000}, 2)


def test_an_added_node_takes_no_name_that_is_in_use():
    built = scenario(nodes=[node("w", 4, count=2), node("w-2", 8)], events=[{"at": "1m", "add_nodes": node("w-3", 4)}])
    assert changed(built, w_count=4).nodes[0].names() == ["w-0", "w-1", "w-added-0", "w-added-1"]


def test_a_pool_starts_smaller_if_its_max_is_lowered():
    built = scenario(nodes=[node("w", 4, count=5, autoscale={"max": 9})])
    assert changed(built, w_max=3).nodes[0].size == 3


def test_the_bounds_of_a_pool_hold_when_an_event_resizes_it():
    events = [{"at": "1m", "resize_pool": {"name": "w", "min": 2, "max": 9}}]
    built = scenario(nodes=[node("w", 4, count=1, autoscale={"max": 3})], events=events)
    resize = changed(built, w_max=3).events[0].change
    assert (resize.min, resize.max) == (2, 3)
    assert simulate(with_luck(built, 1), horizon=600_000).nodes.peak_nodes == 2
    with pytest.raises(InputError, match="a min of 2, above its max of 1"):
        changed(built, w_max=1)


def test_load_leaves_daemon_sets_and_services_alone_even_in_the_app_of_a_job():
    job = [pods("driver", 1, originator=True), pods("exec", 1, after="driver", duration="1m")]
    mixed = app("team", pods("web", 1, restart=True), *agents("w-0", "w-1"), *job)
    built = scenario(nodes=[node("w", 4, count=2)], apps=[mixed, app("shop", pods("web", 1))])

    def groups_at(load):
        return {each.id: [group.name for group in each.pods] for each in with_overrides(built, {"load": load}).apps}

    lasting = ["web", "agent-w-0", "agent-w-1"]
    assert groups_at("2") == {"team": [*lasting, "driver", "exec"], "team+copy1": ["driver", "exec"], "shop": ["web"]}
    assert groups_at("0.25") == {"team": lasting, "shop": ["web"]}


def test_work_that_a_recording_cut_off_is_a_job():
    built = scenario(apps=[app("done", pods("p", 1, duration="1m")), app("cut", pods("p", 1), cut_off=True)])
    assert [each.id for each in with_overrides(built, {"load": "2"}).apps] == ["done", "done+copy1", "cut", "cut+copy1"]
