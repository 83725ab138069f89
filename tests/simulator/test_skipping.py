"""Changes that write no line, and so are easy to miss when idle cycles are skipped. The corpus does not catch them."""

import pytest
from attrs import evolve

from tests.support.building import app, config, node, pods, scenario
from yksched import Simulation
from yksched.engine.cycle_log import CycleLog
from yksched.results.collector import Collector
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN, WITH_ALL_ATTEMPTS


def agreed(built):
    """Every decision and every cycle's counts, which must be those of a run that skips nothing."""
    runs = []
    for shortcuts in (PLAIN, ALL_SHORTCUTS):
        log, simulation = CycleLog(), Simulation(built, shortcuts)
        decisions = [(each, each.apps_tried, each.nodes_tried) for each in simulation.run(log)]
        runs.append((decisions, [(*log[index][:7], log[index].cycles) for index in range(len(log))]))
    assert runs[0] == runs[1]
    assert simulation.skipped > simulation.cycle / 2
    return [decision for decision, _, _ in runs[0][0]], runs[0][1]


def test_a_failed_attempt_sets_the_phase_of_the_next():
    queues = {"name": "a", "resources": {"guaranteed": {"vcore": 2}}}, {"name": "b"}
    apps = [app("squatter", pods("p", 2, priority=9), queue="root.b"), app("owner", pods("p", 2), at="1s")]
    apps.append(app("victim", pods("p", 2, running_on="late"), queue="root.b", at="70s"))
    events = [{"at": "70s", "add_nodes": node("late", 2)}]
    decisions, _ = agreed(scenario(config=config(*queues), nodes=[node("n", 2)], apps=apps, events=events, until="2m"))
    assert [each.t for each in decisions if each.op == "preempt"] == [76_000]


def test_a_back_off_is_a_change():
    queue = {"name": "a", "properties": {"application.unschedasks.backoff": "1"}}
    _, rows = agreed(
        scenario(
            version=1,
            config=config(queue),
            nodes=[node("n", 2), node("m", 2)],
            apps=[app("x", pods("p", 3, count=2))],
            until="70s",
        )
    )
    assert [(time, apps_tried) for _, time, _, apps_tried, *_ in rows][:4] == [
        (0, 1),
        (100, 0),
        (30_000, 1),
        (30_100, 0),
    ]


def test_joining_the_starting_set_is_a_change():
    """A daemon too large for its node ends the cycle with no line, and takes the queue's one slot."""
    apps = [app("first", pods("p", 9, node_selector={"no": "such"})), app("second", pods("p", 3, required_node="n"))]
    built = scenario(
        version=1,
        config=config({"name": "a", "maxapplications": 1}),
        nodes=[node("n", 2), node("m", 9)],
        apps=apps,
        until="20s",
    )
    _, rows = agreed(built)
    assert [apps_tried for _, _, _, apps_tried, *_ in rows] == [2, 1]


def test_a_score_that_is_stored_again_is_a_change():
    """An explicit zero of an overdrawn type is refused late, after its node's stale score has been renewed."""
    nodes = [{"name": name, "capacity": {"vcore": 4, "memory": 9}} for name in "abc"]
    nodes[0]["occupied"] = {"vcore": 2}
    over = app("over", {"name": "p", "resources": {"memory": 2}, "running_on": "c"})
    zero = app("zero", {"name": "p", "resources": {"vcore": 1, "memory": 0}}, at="1s")
    queues = {"name": "a", "resources": {"max": {"memory": 1}}}, {"name": "b"}
    later = app("later", pods("p", 1), queue="root.b", at="1500ms")
    decisions, _ = agreed(scenario(config=config(*queues), nodes=nodes, apps=[over, zero, later], until="1m"))
    assert [each.node for each in decisions if each.op == "allocate"] == ["c", "b"]


def test_a_queue_that_is_removed_in_an_idle_stretch_is_gone_for_the_next_app():
    apps = [app("early", pods("p", 1, duration="1s"), queue="root.b"), app("late", queue="root.b.c", at="45s")]
    rules = [{"name": "provided", "create": True}]
    decisions, _ = agreed(
        scenario(config=config({"name": "a"}, placementrules=rules), nodes=[node("n", 1)], apps=apps, until="1m")
    )
    assert [each.queue for each in decisions if each.op == "accept"] == ["root.b", "root.b.c"]


def test_asks_beyond_a_leafs_ten_attempts_get_their_turn_in_the_next_cycle():
    queues = {"name": "a", "resources": {"guaranteed": {"vcore": 1}}}, {"name": "b"}
    hopeless = app("a-first", pods("p", 1, count=10, node_selector={"no": "such"}), at="1s")
    apps = [app("squatter", pods("p", 1), queue="root.b"), hopeless, app("b-second", pods("p", 1), at="1s")]
    decisions, _ = agreed(scenario(config=config(*queues), nodes=[node("n", 1)], apps=apps, until="1m"))
    assert [each.t for each in decisions if each.op == "preempt"] == [31_100]


def test_rounds_of_failing_attempts_are_skipped_and_keep_their_phase():
    # The pod fails at 30 s and every 15 s after. The victim comes at 3,607 s, so the next attempt is at 3,615 s.
    queues = {"name": "a", "resources": {"guaranteed": {"vcore": 2}}}, {"name": "b"}
    waiter = app("waiter", pods("p", 2, node_selector={"zone": "new"}))
    victim = app("victim", pods("p", 2, running_on="new"), queue="root.b", at="3607s")
    joins = {"at": "3607s", "add_nodes": node("new", 2, labels={"zone": "new"})}
    keys = {"config": config(*queues), "nodes": [node("old", 2)], "events": [joins], "until": "61m"}
    decisions, _ = agreed(scenario(apps=[waiter, victim], **keys))
    assert [each.t for each in decisions if each.op == "preempt"] == [3_615_000]


def test_a_leaf_above_its_guarantee_keeps_the_phases_of_its_attempts_without_running_cycles():
    """Ten asks fail at 31 s, and the eleventh at 31.1 s. Each does so again every 15 s.

    At 50 s the leaf falls below its guarantee, so the attempt of the eleventh at 61.1 s is the first that can succeed.
    """
    queues = {"name": "a", "resources": {"guaranteed": {"vcore": 1}}}, {"name": "b"}
    holder = app("holder", pods("p", 2, duration="50s", node_selector={"zone": "own"}))
    squatter = app("squatter", pods("p", 1, node_selector={"zone": "wanted"}), queue="root.b")
    hopeless = app("a-first", pods("p", 1, count=10, node_selector={"no": "such"}), at="1s")
    eleventh = app("b-second", pods("p", 1, node_selector={"zone": "wanted"}), at="1s")
    nodes = [node("m", 1, labels={"zone": "wanted"}), node("n", 2, labels={"zone": "own"})]
    built = scenario(config=config(*queues), nodes=nodes, apps=[holder, squatter, hopeless, eleventh], until="70s")
    decisions, _ = agreed(built)
    assert [each.t for each in decisions if each.op == "preempt"] == [61_100]

    def cycles_run(shortcuts):
        simulation = Simulation(built, shortcuts)
        list(simulation.run())
        return simulation.cycle - simulation.skipped

    # The cycles at 31 s, 31.1 s, 46 s, 46.1 s and 61 s are not run.
    assert cycles_run(evolve(ALL_SHORTCUTS, skip_futile_retries=False)) - cycles_run(ALL_SHORTCUTS) == 5


def test_a_large_pod_that_arrives_running_uses_up_the_headroom_that_was_counted_as_spare():
    queue = {"name": "a", "resources": {"max": {"vcore": 10}}}
    small = app("small", pods("p", 1, count=2, delay=["0s", "2s"]))
    large = app("large", pods("p", 9, running_on="n"), at="1s")
    decisions, _ = agreed(
        scenario(version=1, config=config(queue), nodes=[node("n", 20)], apps=[small, large], until="1m")
    )
    assert [each.pod for each in decisions if each.op == "allocate"] == ["small/p-0", "large/p-0"]


def test_a_year_with_a_pod_that_never_fits_runs_only_a_few_cycles():
    simulation = Simulation(
        scenario(nodes=[node("n", 8)], apps=[app("x", pods("p", 10))], until="365d"), WITH_ALL_ATTEMPTS
    )
    assert list(simulation.run())[-1].pending == 1
    assert simulation.cycle == 365 * 24 * 36_000 + 1
    assert simulation.cycle - simulation.skipped < 100


def test_an_event_that_is_added_to_a_run_cannot_bring_its_first_user_limit():
    limited = config({"name": "a", "limits": [{"users": ["ann"], "maxapplications": 1}]})
    events = scenario(events=[{"at": "1m", "config": limited}]).events
    with pytest.raises(ValueError, match="first user or group limit"):
        Simulation(scenario()).add_events(events)


def test_attempts_are_made_if_the_only_guarantee_comes_from_the_tag_of_an_app():
    queues = config({"name": "b"}, placementrules=[{"name": "provided", "create": True}])
    tags = {"namespace.resourceguaranteed": '{"resources": {"vcore": {"value": 1000}}}'}
    apps = [app("squatter", pods("p", 1), queue="root.b"), app("owner", pods("p", 1), at="1s", tags=tags)]
    decisions, _ = agreed(scenario(config=queues, nodes=[node("n", 1)], apps=apps, until="1m"))
    assert [each.t for each in decisions if each.op == "preempt"] == [31_000]


def test_a_guarantee_can_be_added_only_to_a_run_that_has_made_all_attempts():
    guaranteed = config({"name": "a", "resources": {"guaranteed": {"vcore": 1}}})
    events = scenario(events=[{"at": "1m", "config": guaranteed}]).events
    with pytest.raises(ValueError, match="skipped its attempts"):
        Simulation(scenario()).add_events(events)
    simulation = Simulation(scenario(), WITH_ALL_ATTEMPTS)
    simulation.add_events(events)
    assert [each.op for each in simulation.run()] == ["reconfigure", "end"]


def test_a_node_that_a_failed_attempt_opens_is_used_in_the_same_cycle():
    """The first attempt, at 40 s, finds no victim, but drops a stale reservation. The next leaf's pod fits there."""
    queues = {"name": "a", "resources": {"guaranteed": {"vcore": 4}}}, {"name": "b"}, {"name": "c"}
    apps = [
        app("fixture", pods("p", 2, priority=9, running_on="n"), queue="root.c"),
        app("holder", pods("p", 4, age="3h"), queue="root.c"),
        app("small", pods("p", 2, priority=1), queue="root.b", at="5s"),
        app("asker", pods("p", 4, priority=5), at="10s"),
    ]
    nodes = [node("n", 4), node("tiny", 1, count=4)]  # The tiny nodes give root its headroom.
    decisions, _ = agreed(scenario(config=config(*queues), nodes=nodes, apps=apps, shim=False, until="41s"))
    assert [(each.t, each.op, each.pod) for each in decisions if each.op in ("unreserve", "allocate")][1:] == [
        (40_000, "unreserve", "holder/p-0"),
        (40_000, "allocate", "small/p-0"),
    ]


def test_a_pod_reserves_on_time_although_an_oversized_daemon_ends_every_cycle():
    waiting = app("a", pods("p", 2, may_preempt=False), at="10s")
    daemon = app("b", pods("p", 5, required_node="n-0"), at="10s")
    apps = [app("full", pods("p", 3, count=6)), waiting, daemon]
    decisions, _ = agreed(scenario(shim=False, nodes=[node("n", 4, count=6)], apps=apps, until="13s"))
    assert next(each.t for each in decisions if each.op == "reserve") == 12_100


def test_an_attempt_that_succeeds_without_a_victim_is_a_change():
    """A request that names a zero needs no victim. At 31 s it ends the cycle with no line, before the second app."""
    queues = {"name": "a", "resources": {"guaranteed": {"vcore": 2}}}, {"name": "b"}
    zero = app("first", {"name": "p", "resources": {"vcore": 2, "memory": 0}}, at="1s")
    apps = [app("squatter", pods("p", 2), queue="root.b"), zero, app("second", pods("p", 9), at="1s")]
    nodes = [node("n", 2), node("tiny", 1, count=2)]
    _, rows = agreed(scenario(config=config(*queues), nodes=nodes, apps=apps, shim=False, until="40s"))
    assert [(time, apps_tried) for _, time, _, apps_tried, *_ in rows][-2:] == [(31_000, 1), (31_100, 2)]


def figures(built, shortcuts):
    simulation, collector = Simulation(built, shortcuts), Collector(built)
    decisions = [(each, each.apps_tried, each.nodes_tried) for each in collector.record(simulation)]
    return (decisions, simulation.cycle, collector.work.work()), simulation.cycle - simulation.skipped


def test_a_year_of_back_offs_runs_only_a_few_cycles():
    """The app is tried at 0 s and every 30 s after, which is 2,880 times a day."""
    queue = {"name": "a", "properties": {"application.unschedasks.backoff": "1"}}
    keys = {"config": config(queue), "nodes": [node("n", 2, count=2)], "shim": False, "until": "365d"}
    (_, cycles, work), cycles_run = figures(scenario(apps=[app("x", pods("p", 3, count=2))], **keys), ALL_SHORTCUTS)
    assert cycles == 365 * 24 * 36_000 + 1
    assert work.apps_tried.total == 365 * 2880 + 1
    assert cycles_run < 100


def test_skipped_back_offs_keep_their_phase_and_that_of_the_attempts():
    """The app is tried every 7 s, and tries preemption at 35 s and every 21 s after. 35 + 171 * 21 is 3,626.

    Its reservation of the new node, at 3,612 s, takes a cycle of its own, and so adds 0.1 s.
    """
    properties = {"application.unschedasks.backoff": "1", "application.unschedasks.backoff.delay": "7s"}
    queues = {"name": "a", "resources": {"guaranteed": {"vcore": 3}}, "properties": properties}, {"name": "b"}
    apps = [app("x", pods("p", 3, count=2)), app("victim", pods("p", 3, running_on="new"), queue="root.b", at="3607s")]
    events = [{"at": "3607s", "add_nodes": node("new", 3)}]
    keys = {"config": config(*queues), "nodes": [node("n", 2, count=2)], "shim": False, "until": "61m"}
    built = scenario(apps=apps, events=events, **keys)
    fast, cycles_run = figures(built, ALL_SHORTCUTS)
    assert fast == figures(built, evolve(ALL_SHORTCUTS, skip_backoffs=False))[0]
    assert [each.t for each, _, _ in fast[0] if each.op == "preempt"] == [3_626_100]
    assert cycles_run < 100
