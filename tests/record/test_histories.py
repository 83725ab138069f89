"""From observed pods to a scenario, and the agreement, on small histories that are worked out by hand."""

from yksched.config.loading import parse_config
from yksched.rules.releases import DEFAULT_RULES
from yksched.scenario.apps import PodGroup
from yksched.scenario.events import Kill, RemoveNode, ResizeNode
from yksched.scenario.nodes import NodeGroup
from ykui.cli.import_replay import replay, say_agreement
from ykui.importers.draft import Draft
from ykui.importers.history.converting import convert_period
from ykui.importers.history.model import (
    ConfigChange,
    Fate,
    NodeChange,
    ObservedApp,
    ObservedNode,
    ObservedPod,
    Period,
)

START = 1_800_000_000_000
CONFIG = parse_config("partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: a}]}]}]")
NODE = ObservedNode(node=NodeGroup("n", {"vcore": 4000, "pods": 110}))


def at(second):
    if second is None:
        return None
    return START + round(second * 1000)


def pod(name, created, started=None, ended=None, cores=1, fate=None, told=None):
    if fate is None:
        fate = Fate.FINISHED
        if ended is None:
            fate = Fate.STILL_THERE
    return ObservedPod(
        name=name,
        template=PodGroup("", {"vcore": 1000 * cores, "pods": 1}),
        created=at(created),
        started=at(started),
        node="n",
        told_to_leave=at(told),
        ended=at(ended),
        fate=fate,
    )


def app(name, *pods, **more):
    return ObservedApp(id=name, pods=pods, asked_queue="root.a", queue="root.a", **more)


def convert(*apps, nodes=(NODE,)):
    period = Period(
        start=START, end=at(1000), rules=DEFAULT_RULES, configs=[ConfigChange(START, CONFIG)], nodes=nodes, apps=apps
    )
    return convert_period(period, Draft(), "history.yaml", "A test.")


def groups_of(*pods, **more):
    (only,) = convert(app("job", *pods, **more)).imported.scenario.apps
    return only.pods


def test_waiting_is_not_counted_as_running():
    (group,) = groups_of(pod("a", 10, 100, 130), pod("b", 15, 200, 260))
    assert (group.durations, group.delays) == ((30_000, 60_000), (0, 5000))


def test_a_replacement_is_the_same_work_and_gives_its_run_time():
    lost = pod("a", 0, 3, 25, fate=Fate.LOST, told=20)
    (group,) = groups_of(lost, pod("a-again", 25, 90, 190))
    assert (group.names, group.duration, group.restart) == (("a",), 100_000, True)


def test_a_pod_that_was_lost_for_good_runs_as_long_as_identical_pods_and_is_not_restarted():
    finished, lost = groups_of(pod("a", 0, 3, 103), pod("b", 0, 3, 25, fate=Fate.LOST, told=20))
    assert (finished.restart, lost.restart, lost.duration) == (True, False, 100_000)


def test_a_driver_is_known_by_what_it_does():
    driver, executors = groups_of(pod("main", 0, 50, 161), pod("w-0", 58, 100, 160, 2), pod("w-1", 60, 100, 150, 2))
    assert (driver.originator, driver.until, driver.duration) == (True, "w", None)
    assert (executors.after, executors.delays) == ("main", (8000, 10_000))


def test_a_driver_that_goes_on_long_after_its_executors_keeps_its_own_run_time():
    driver, _ = groups_of(pod("main", 0, 50, 500), pod("w-0", 58, 100, 160, cores=2))
    assert (driver.until, driver.duration) == (None, 450_000)


def test_steps_that_follow_each_other_and_loose_pods_have_no_driver():
    steps = groups_of(pod("first", 0, 3, 50), pod("second", 51, 53, 200, cores=2))
    loose = groups_of(pod("web", 0, 3), pod("task", 51, 53, 200, cores=2), has_unrelated_pods=True)
    assert [(group.originator, group.after) for group in steps + loose] == [(False, None)] * 4
    assert steps[1].delay == 51_000


def test_pods_that_were_deleted_while_they_waited():
    ran = pod("w-0", 0, 3, 300)
    at_the_end = pod("w-1", 0, ended=301, fate=Fate.WITHDRAWN)
    early = pod("w-2", 0, ended=20, fate=Fate.WITHDRAWN)
    first, second = groups_of(ran, at_the_end, early)
    assert (second.names, second.until) == (("w-1",), first.name)
    (event,) = convert(app("given-up", early)).imported.scenario.events
    assert (event.at, event.change) == (20_000, Kill("given-up"))


def test_an_app_is_cut_off_if_a_run_time_is_unknown_or_a_pod_comes_after_the_end():
    converted = convert(
        app("done", pod("a", 0, 3, 9)),
        app("ends-later", pod("b", 900, 903, 1200)),
        app("runs", pod("c", 900, 903)),
        app("waits", pod("d", 900)),
        app("goes-on", pod("e", 900, 903, 950), pod("f", 1100, 1103, 1150)),
    )
    assert [each.id for each in converted.imported.scenario.apps if each.cut_off] == ["runs", "waits", "goes-on"]


def test_an_id_that_is_used_again_is_another_app():
    scenario = convert(app("job", pod("a", 0, 3, 9)), app("job", pod("a", 100, 103, 109))).imported.scenario
    assert len({each.id for each in scenario.apps}) == 2


def test_a_node_is_resized_and_leaves_when_it_really_did():
    bigger = {"vcore": 8000, "pods": 110}
    node = ObservedNode(node=NODE.node, left=at(500), changes=[NodeChange(at(100), bigger, cordoned=False)])
    events = convert(nodes=[node]).imported.scenario.events
    assert [(each.at, each.change) for each in events] == [
        (100_000, ResizeNode("n", bigger)),
        (500_000, RemoveNode("n")),
    ]


def test_the_agreement_shows_a_wait_that_the_replay_does_not_have(capsys):
    # On an empty cluster, a pod starts after 2.5 s. Something that the history does not tell held the second for 60 s.
    agreement = replay(convert(app("quick", pod("a", 0, 2.5, 9)), app("held", pod("b", 100, 160, 170))))
    assert [(each.id, each.start.real, each.start.simulated) for each in agreement.apps] == [
        ("quick", 2500, 2500),
        ("held", 60_000, 2500),
    ]
    (queue,) = agreement.queues
    assert (queue.pod_wait.real, queue.pod_wait.simulated) == (31_250, 2500)
    say_agreement(agreement)
    out = capsys.readouterr().out
    assert "1 of 2 apps start within" in out
    assert ["held", "root.a", "1m", "2.5s", "1m", "2.5s"] in [line.split() for line in out.splitlines()]
    assert "far from reality in root.a" in out
