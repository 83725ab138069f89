"""Each kind of remedy, with its size and its cost worked out by hand."""

import json
from itertools import count
from math import inf

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from tests.why.helpers import NO_HURRY
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.explain.remedies import search, trials
from yksched.explain.remedies.search import RemedySearch, find_remedies
from ykui.wording.clock import SINCE_START
from ykui.wording.remedies import remedy_lines, remedy_sections


def changes(answer):
    return [remedy["change"] for remedy in answer["remedies"]]


def maximum(vcore):
    return {"max": {"vcore": vcore}}


def test_a_parents_maximum_is_raised_with_its_childs(why):
    queues = config({"name": "p", "resources": maximum(3), "queues": [{"name": "a", "resources": maximum(2)}]})
    answer = why("x/w-3", config=queues, nodes=[node("n", 8)], apps=[app("x", pods("w", 1, count=5), queue="root.p.a")])
    assert changes(answer) == [
        "Raise the maximum of root.p.a by 2 cores, to vcore 4; and raise the maximum of root.p by 1 core, to vcore 4."
    ]


def test_a_pod_behind_two_obstacles_gets_one_remedy_for_both(why):
    queues = config({"name": "a", "resources": maximum(2)})
    answer = why("x/w-2", config=queues, nodes=[node("n", 2)], apps=[app("x", pods("w", 1, count=3))])
    assert changes(answer) == ["Raise the maximum of root.a by 1 core, to vcore 3; and add 1 node like n with 2 cores."]


def test_a_dynamic_queue_is_added_to_the_config_with_its_other_settings(why):
    template = {"maxapplications": 7, "resources": maximum(1)}
    queues = config({"name": "p", "parent": True, "childtemplate": template})
    queues["partitions"][0]["placementrules"] = [{"name": "provided", "create": True}]
    answer = why("x/w-1", config=queues, nodes=[node("n", 8)], apps=[app("x", pods("w", 1, count=2), queue="root.p.d")])
    assert changes(answer) == ["Raise the maximum of root.p.d by 1 core, to vcore 2 (add that queue to the config)."]
    [event] = answer["remedies"][0]["events"]
    parent = event["config"]["partitions"][0]["queues"][0]["queues"][0]
    assert parent["queues"] == [{"name": "d", "resources": maximum(2), "maxapplications": 7}]


@pytest.mark.parametrize("users", [["*"], ["ann", "bob"]])
def test_only_the_limit_of_the_user_who_waits_is_raised(why, users):
    queues = config({"name": "a", "limits": [{"users": users, "maxresources": {"vcore": 1}}]})
    apps = [app("x", pods("w", 1, count=4), user="ann"), app("y", pods("w", 1, count=4), user="bob")]
    answer = why("x/w-2", config=queues, nodes=[node("n", 16)], apps=apps)
    assert changes(answer) == ["Raise the limit of user ann in root.a by 2 cores, to vcore 3."]
    [event] = answer["remedies"][0]["events"]
    assert event["config"]["partitions"][0]["queues"][0]["queues"][0]["limits"] == [
        {"users": ["ann"], "maxresources": {"vcore": 3}},
        {"users": users[-1:], "maxresources": {"vcore": 1}},
    ]


def test_a_users_limit_cannot_be_raised_past_the_maximum_alone(why):
    queues = config({"name": "a", "resources": maximum(2), "limits": [{"users": ["*"], "maxresources": {"vcore": 2}}]})
    answer = why("x/w-2", config=queues, nodes=[node("n", 8)], apps=[app("x", pods("w", 1, count=3), user="ann")])
    assert changes(answer) == [
        "Raise the limit of user ann in root.a by 1 core, to vcore 3; "
        "and raise the maximum of root.a by 1 core, to vcore 3."
    ]


def test_maxapplications_is_raised_for_the_apps_ahead_too(why):
    queues = config({"name": "a", "maxapplications": 1})
    answer = why("x-2/w-0", config=queues, nodes=[node("n", 8)], apps=[app("x", pods("w", 1), count=4, every="1s")])
    assert changes(answer) == ["Raise maxapplications of root.a from 1 to 3."]


def test_one_cordoned_node_is_enough(why):
    answer = why("x/w-0", nodes=[node("n", 2, count=3, cordoned=True)], apps=[app("x", pods("w", 1))])
    assert changes(answer) == ["Uncordon n-0.", "Add 1 node like n-0 with 2 cores."]


def test_a_new_node_gets_the_label_that_the_pod_selects(why):
    answer = why("x/w-0", nodes=[node("n", 2)], apps=[app("x", pods("w", 1, node_selector={"zone": "b"}))])
    assert changes(answer) == ["Add 1 node with 2 cores, labelled zone=b."]


def test_a_guarantee_is_paid_for_by_the_victim(why):
    apps = [app("old", pods("w", 1, count=2), queue="root.b"), app("x", pods("w", 1), at="5s")]
    answer = why("x/w-0", "--at", "1m", config=config({"name": "a"}, {"name": "b"}), nodes=[node("n", 2)], apps=apps)
    assert changes(answer) == [
        "Add 1 node like n with 2 cores.",
        "Give root.a a guarantee of 1 core.",
        "End the app old in root.b.",
    ]
    guarantee, ending = answer["remedies"][1:]
    # Its attempts come at 35s, 50s and 65s, and the victim takes a second to leave.
    assert guarantee["starts_at"] == 66_000
    assert guarantee["who_pays"] == "Who pays, up to +01:01:06.000: old in root.b has 1 more pod preempted."
    assert ending["who_pays"].startswith("Who pays: old loses 2 running pods.")


def test_an_app_that_starts_later_because_of_the_remedy_pays(why):
    queues = config({"name": "a", "resources": maximum(1)}, {"name": "b"})
    apps = [app("x", pods("w", 1, count=2, duration="10m")), app("y", pods("w", 1), queue="root.b", at="2m")]
    answer = why("x/w-1", "--at", "1m", config=queues, nodes=[node("n", 2)], apps=apps)
    assert answer["starts_anyway_at"] == 602_500
    # With the remedy the node is full from 1m until x/w-0 ends at 10m 2.5s. y reaches the core at 2m 2.5s.
    assert answer["remedies"][0]["who_pays"].endswith("y in root.b has 1 pod started up to 8m later.")


def test_the_app_that_has_reserved_the_node_is_named_once(ykui):
    answer = ykui("why", "old-reservation-blocks-preemption", "urgent/worker-0", "--at", "10m", "--json").json
    assert changes(answer)[1:] == ["End the app batch in root.low, which has reserved main."]


def test_a_higher_priority_saves_adding_room_for_another_queues_backlog(why):
    queues = config({"name": "a"}, {"name": "b"})
    apps = [app("bulk", pods("w", 1, count=21, priority=5), queue="root.b"), app("x", pods("w", 1), at="1s")]
    answer = why("x/w-0", "--at", "5s", config=queues, nodes=[node("n", 1)], apps=apps)
    assert changes(answer)[0] == "Add 1 node like n with 1 core; and set priority.offset of root.a to 6."


def test_a_rejected_user_must_be_let_in_from_the_start(why):
    queues = config({"name": "a", "submitacl": "bob admins"})
    del queues["partitions"][0]["queues"][0]["submitacl"]
    answer = why("x/w-0", config=queues, nodes=[node("n", 2)], apps=[app("x", pods("w", 1), user="ann", at="5s")])
    assert changes(answer) == ["From the start of the run: add ann to the submitacl of root.a."]
    assert answer["remedies"][0]["edit"] == "ykui edit FILE --set 'queues.root.a.submitacl=bob,ann admins'"
    assert answer["remedies"][0]["starts_at"] == 7500


def test_a_gang_that_has_failed_needed_the_room_earlier(why):
    gang = {"style": "hard", "timeout": "20s", "task_groups": [{"name": "g", "members": 3, "resources": {"vcore": 1}}]}
    apps = [app("x", pods("w", 1, count=3, task_group="g"), gang=gang, at="5s")]
    answer = why("x/w-0", nodes=[node("n", 2)], apps=apps)
    assert answer["reason"] == "gang_failed"
    assert changes(answer) == ["Earlier, at +00:00:06.500: add 1 node like n with 2 cores."]
    assert answer["remedies"][0]["starts_at"] == 8500  # Placeholders are made at 6.5s, and start at 7.5s.


def test_a_later_config_of_the_scenario_keeps_the_change(why):
    queues = config({"name": "a", "resources": maximum(1)})
    events = [{"at": "2m", "config": config({"name": "a", "resources": maximum(1)}, {"name": "new"})}]
    apps = [app("x", pods("w", 1, count=2))]
    answer = why("x/w-1", "--at", "1m", config=queues, nodes=[node("n", 2)], apps=apps, events=events)
    reloads = answer["remedies"][0]["events"]
    assert [event["at"] for event in reloads] == ["1m", "2m"]
    later_queues = reloads[1]["config"]["partitions"][0]["queues"][0]["queues"]
    assert later_queues == [{"name": "a", "resources": maximum(2)}, {"name": "new"}]


def test_a_later_config_that_would_be_refused_with_the_change_rules_it_out(why):
    def queues(parent):
        return config({"name": "p", "resources": maximum(parent), "queues": [{"name": "a", "resources": maximum(1)}]})

    apps = [app("x", pods("w", 1, count=2), queue="root.p.a")]
    keys = {"config": queues(4), "nodes": [node("n", 4)], "apps": apps}
    assert len(why("x/w-1", "--at", "1m", **keys)["remedies"]) == 1
    assert why("x/w-1", "--at", "1m", **keys, events=[{"at": "2m", "config": queues(1)}])["remedies"] == []


def test_the_edit_command_names_the_users_file_and_makes_the_change_there(ykui, write):
    write("scenario.yaml", scenario_text(nodes=[node("n", 8)], apps=[app("x", pods("w", 1, count=3))]))
    write("queues.yaml", json.dumps(config({"name": "a", "resources": maximum(2)})))
    question = ("why", "scenario.yaml", "x", "--config", "queues.yaml", *NO_HURRY)
    command = ykui(*question, "--json").json["remedies"][0]["edit"]
    assert command == "ykui edit queues.yaml --set queues.root.a.max.vcore=3"
    assert f"\n     {command}\n" in ykui(*question).out
    assert ykui(*command.split()[1:]).code == 0
    assert "with 3 running and 0 pending" in ykui(*question).out


@pytest.mark.parametrize(
    ("users", "command"),
    [
        (["ann"], "ykui edit FILE --set queues.root.a.limits.ann.maxresources.vcore=2"),
        (["ann", "bob"], None),  # That would raise Bob's limit too, which was not tried.
        (["*"], None),
    ],
)
def test_there_is_no_edit_command_for_another_change_than_was_tried(why, users, command):
    queues = config({"name": "a", "limits": [{"users": users, "maxresources": {"vcore": 1}}]})
    answer = why("x/w-1", config=queues, nodes=[node("n", 8)], apps=[app("x", pods("w", 1, count=2), user="ann")])
    assert answer["remedies"][0]["edit"] == command


def test_a_pod_that_runs_has_no_remedies(why):
    answer = why("x/w-0", nodes=[node("n", 2)], apps=[app("x", pods("w", 1))])
    assert answer["remedies"] == []
    assert "unblock" not in answer


def history_at(time, **keys):
    time_machine = TimeMachine(scenario(**keys))
    time_machine.seek(Goal("now", time))
    return time_machine


def test_it_says_so_when_no_change_helps():
    nodes = [node("n", 2, taints=["spot:NoSchedule"])]
    time_machine = history_at(5000, nodes=nodes, apps=[app("x", pods("w", 1, required_node="n"))])
    assert remedy_lines(find_remedies(time_machine, "x/w-0"), SINCE_START) == [
        "No change started it sooner, in 2 tries on a copy of the run.",
        "Without a change, it never starts.",
    ]


def test_a_search_in_slices_finds_the_same_and_leaves_the_run_alone():
    time_machine = history_at(5000, nodes=[node("n", 2)], apps=[app("x", pods("w", 1, count=9))])
    tick, decisions = time_machine.simulation.tick, list(time_machine.decisions)
    sliced = RemedySearch(time_machine, "x/w-8")
    assert remedy_lines(sliced.result, SINCE_START) == ["Trying changes on a copy of the run…"]
    slices = 1
    while not sliced.advance(0):
        slices += 1
    assert slices > 20
    assert sliced.result == find_remedies(time_machine, "x/w-8")
    assert remedy_lines(sliced.result, SINCE_START)[0].startswith(
        "1. Add 4 nodes like n with 2 cores each (8 cores in all)."
    )
    assert (time_machine.simulation.tick, time_machine.decisions) == (tick, decisions)


def test_a_search_without_time_says_so_and_claims_nothing():
    time_machine = history_at(5000, nodes=[node("n", 2)], apps=[app("x", pods("w", 1, count=3))])
    assert remedy_lines(find_remedies(time_machine, "x/w-2", budget=0), SINCE_START) == [
        "The time ran out before the search was complete. 'ykui why --remedy-time' allows more."
    ]


def test_later_fixes_that_were_not_tried_are_not_passed_over_in_silence():
    time_machine = history_at(5000, yunikorn="1.7", nodes=[node("n", 2)], apps=[app("x", pods("w", 1, count=3))])
    _, later = remedy_sections(find_remedies(time_machine, "x/w-2", budget=0), SINCE_START)
    assert list(later.lines) == [
        "The time ran out before each later fix was tried. 'ykui why --remedy-time' allows more."
    ]
    assert not find_remedies(time_machine, "x/w-2", budget=inf).later_fixes_cut_short


def test_time_that_is_left_over_goes_to_the_costs(monkeypatch):
    """The clock counts steps here. Nearly all are in the hour of `tick`, which is run with and without the remedy."""
    clock = count()
    monkeypatch.setattr(search, "thread_time", clock.__next__)
    monkeypatch.setattr(trials, "_SECONDS_BETWEEN_PAUSES", 0)
    queues = config({"name": "a", "resources": maximum(1)}, {"name": "b"})
    ticks = app("tick", pods("w", 1, duration="5s"), queue="root.b", count=70, every="1m")
    apps = [app("x", pods("w", 1, count=2, duration="1m")), ticks]
    time_machine = history_at(5000, yunikorn="master", config=queues, nodes=[node("n", 8)], apps=apps)
    whole = find_remedies(time_machine, "x/w-1", budget=inf)
    steps = next(clock)
    assert whole.found[0].cost.until == 3_605_000
    assert find_remedies(time_machine, "x/w-1", budget=1.1 * steps) == whole
    hurried = find_remedies(time_machine, "x/w-1", budget=0.6 * steps)
    assert hurried.cut_short
    assert 5000 < hurried.found[0].cost.until < 3_605_000


def test_an_app_pays_if_it_fails_though_none_of_its_pods_starts_later(why):
    """`y` may lose one pod. It loses the first with m, and its replacement gets only c, which goes too."""
    nodes = [node("m", 1), node("c", 2, cordoned=True)]
    apps = [app("y", pods("w", 1, restart=True), backoff_limit=1), app("x", pods("w", 1), at="15s")]
    events = [{"at": "10s", "remove_node": "m"}, {"at": "1m", "remove_node": "c"}]
    remedy = why("x/w-0", "--at", "20s", nodes=nodes, apps=apps, events=events)["remedies"][0]
    assert remedy["change"] == "Uncordon c."
    assert [(loss["app"], loss["fails"]) for loss in remedy["losses"]] == [("y", True)]
