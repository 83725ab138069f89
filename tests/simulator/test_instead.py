"""Where YuniKorn crashes or corrupts its books, the simulator does something sound instead."""

import pytest

from tests.support.building import app, config, happenings, node, pods, scenario
from yksched import InputError, Simulation


def gang(vcore=2, members=1, **more):
    return {"task_groups": [{"name": "g", "members": members, "resources": {"vcore": vcore}}], **more}


def swap_to_another_node(*events, others=()):
    """The placeholder takes `a`; at 0 s the real pod is promised `b`, the only node it selects, for 5 s later."""
    real = pods("p", 2, task_group="g", node_selector={"pick": "me"})
    nodes = [node("a", 2), node("b", 2, labels={"pick": "me"})]
    built = scenario(
        version=1, nodes=nodes, apps=[app("x", real, gang=gang()), *others], events=events, grace="5s", until="20s"
    )
    assert happenings(built, "replace")[0] == (0, "replace", "x/p-0", "b")
    return built


def test_a_pod_that_asks_for_nothing_is_refused():
    with pytest.raises(InputError, match="asks for nothing"):
        scenario(version=1, apps=[app("x", pods("p", 0))])


def test_a_config_without_the_default_partition_is_refused():
    with pytest.raises(InputError, match="no partition called default"):
        scenario(version=1, config={"partitions": [{"name": "other", "queues": [{"name": "root"}]}]})


def test_a_user_without_groups_borrows_none_from_an_earlier_app():
    closed = {
        "partitions": [
            {"name": "default", "queues": [{"name": "root", "queues": [{"name": "a", "submitacl": " dev"}]}]}
        ]
    }
    apps = [app("first", user="ann", groups=["dev"]), app("second", user="ann")]
    assert [line[1:3] for line in happenings(scenario(version=1, config=closed, apps=apps), "accept", "reject")] == [
        ("accept", "first"),
        ("reject", "second"),
    ]


def test_a_path_outside_root_rejects_the_app():
    rules = [{"name": "fixed", "value": "rooted", "create": True}]
    built = scenario(version=1, config=config({"name": "a"}, placementrules=rules), apps=[app("x")])
    assert happenings(built, "accept", "reject") == [(0, "reject", "x", None)]


def test_a_placeholder_that_has_just_expired_is_not_swapped():
    groups = pods("fussy", 2, task_group="g", node_selector={"pick": "me"}), pods("large", 3, task_group="g")
    built = scenario(
        version=1,
        nodes=[node("a", 2), node("b", 2, labels={"pick": "me"})],
        apps=[app("x", *groups, gang=gang())],
        until="5s",
    )
    assert happenings(built, "replace", "expire") == [(0, "expire", "x/tg-g-0", "a")]


def test_when_the_real_pods_node_goes_the_placeholder_ends_as_replaced_and_nothing_starts():
    decisions = list(Simulation(swap_to_another_node({"at": "1s", "remove_node": "b"})).run())
    assert [(each.t, each.pod, each.why) for each in decisions if each.op == "release"] == [
        (5000, "x/tg-g-0", "replaced")
    ]
    assert (decisions[-1].running, decisions[-1].pending) == (0, 1)


def test_killing_an_app_in_a_swap_frees_the_other_node():
    later = app("later", pods("p", 2, node_selector={"pick": "me"}), at="2s")
    built = swap_to_another_node({"at": "1s", "kill": "x"}, others=[later])
    assert (2000, "allocate", "later/p-0", "b") in happenings(built, "allocate")


def test_a_real_pod_that_has_not_started_is_no_victim():
    built = swap_to_another_node(others=[app("daemon", pods("p", 2, required_node="b"), at="1s")])
    assert [line[:3] for line in happenings(built, "preempt")] == [(5000, "preempt", "x/p-0")]


def test_the_last_swap_of_a_completing_app_starts_its_pod():
    groups = pods("brief", 1, duration="1s"), pods("p", 2, task_group="g")
    built = scenario(version=1, nodes=[node("a", 4)], apps=[app("x", *groups, gang=gang())], grace="5s", until="1m")
    assert [(time, state) for time, _, _, state in happenings(built, "state")][-2:] == [
        (1000, "Completing"),
        (5000, "Running"),
    ]


def test_a_parent_that_is_back_under_its_maximum_by_pods_already_leaving_preempts_no_more():
    def limited(parent, leaf):
        child = {"name": "a", "resources": {"max": {"vcore": leaf}}, "properties": {"quota.preemption.delay": "1s"}}
        queue = {"name": "p", "resources": {"max": {"vcore": parent}}, "properties": {"quota.preemption.delay": "3s"}}
        return config(queue | {"queues": [child]}, preemption={"quotapreemptionenabled": True})

    apps, events = [app("x", pods("p", 1, count=4), queue="root.p.a")], [{"at": "1s", "config": limited(2, 2)}]
    built = scenario(
        version=1, config=limited(4, 4), nodes=[node("n", 4)], apps=apps, events=events, grace="10s", until="20s"
    )
    assert [time for time, *_ in happenings(built, "preempt")] == [2000, 2000]


def test_a_pod_running_on_a_node_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="no node called 'ghost'"):
        scenario(version=1, nodes=[node("n", 1)], apps=[app("x", pods("p", 1, running_on="ghost"))])
    built = scenario(
        version=1, apps=[app("x", pods("p", 1, running_on="late"))], events=[{"at": "1s", "add_nodes": node("late", 1)}]
    )
    with pytest.raises(InputError, match="does not exist at that time"):
        list(Simulation(built).run())
