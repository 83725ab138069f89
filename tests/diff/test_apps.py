"""Which apps gain and lose in a diff."""

import json

import pytest

from tests.results.test_figures import CASES
from tests.support.building import app, config, node, pods, scenario_text

APPS = [app(name, pods("p", 1, count=2, duration="10s"), queue=f"root.{name}") for name in "ab"]
SCENARIO = scenario_text(config=config({"name": "a"}, {"name": "b"}), nodes=[node("n", 2)], apps=APPS)


def test_another_config_shows_who_gains_and_loses_and_the_first_difference(ykui, write):
    favoured = config({"name": "a"}, {"name": "b", "properties": {"priority.offset": "5"}})
    arguments = "diff", write("s.yaml", SCENARIO).name, "--config", write("q.yaml", json.dumps(favoured)).name
    result = ykui(*arguments, "--json")
    assert result.code == 1
    assert result.json["gains"] == [{"app": "b", "before": 7500, "after": 2500, "ends_later_ms": -10_000}]
    assert result.json["losses"] == [{"app": "a", "before": 7500, "after": 12_500, "ends_later_ms": 1}]
    assert [side["finished_ms"] for side in result.json["queues"]["root.b"].values()] == [22_501, 12_501]
    assert [result.json["first_difference"][side]["pod"] for side in ("before", "after")] == ["a/p-0", "b/p-0"]
    assert "Open it: ykui watch s.yaml --config q.yaml --at '#5'" in ykui(*arguments).out


def test_rejected_and_moved_apps_are_listed(ykui, write):
    rules = [{"name": "provided", "filter": {"users": ["ann"]}}]
    scenario = write("s.yaml", SCENARIO)
    moved = ykui(
        "diff", scenario, "--config", write("q.yaml", json.dumps(config({"name": "a"}, {"name": "default"}))), "--json"
    )
    assert moved.json["moved"] == [{"app": "b", "before": "root.b", "after": "root.default"}]
    rejected = ykui(
        "diff", scenario, "--config", write("q.yaml", json.dumps(config({"name": "a"}, placementrules=rules)))
    )
    assert "Newly rejected\n  a: root.a → rejected\n  b: root.b → rejected" in rejected.out


def test_no_difference_is_exit_0(ykui):
    result = ykui("diff", "pod-slots", "pod-slots")
    assert result.code == 0 and "No difference in 16 decisions" in result.out


def test_traces_tell_only_what_traces_can(ykui):
    for style in ("soft", "hard"):
        ykui("run", f"gang-{style}-timeout", "--trace", f"{style}.jsonl")
    result = ykui("diff", "soft.jsonl", "hard.jsonl", "--json")
    assert result.code == 1 and result.json["first_difference"]["after"]["state"] == "Failing"
    assert result.json["queues"]["root.jobs"]["after"] == {
        "started": 0,
        "preempted": 0,
        "running": 0,
        "last_end_ms": None,
    }
    assert "waits and usage are not known" in ykui("diff", "soft.jsonl", "hard.jsonl").out
    assert ykui("diff", "soft.jsonl", "pod-slots").code == 2


def diff_of_case(ykui, name, *more):
    return ykui("diff", CASES / f"{name}.yaml", "--config", CASES / f"{name}-config.yaml", *more)


def test_apps_that_never_start_are_the_worst_losses(ykui):
    result = diff_of_case(ykui, "starved", "--json").json
    assert result["gains"] == []
    assert result["starved"] == ["job-0", "job-1", "job-2"]
    # The three run one after the other for 10m each. The last completes 30s later, and that is the horizon.
    assert [(loss["before"], loss["after"]) for loss in result["losses"]] == [
        (0, 1_830_000),
        (600_000, 1_830_000),
        (1_200_000, 1_830_000),
    ]
    assert result["queues"]["root.etl"]["after"]["wait_ms"]["median"] == 1_830_000
    assert diff_of_case(ykui, "starved").out.startswith("Never starts\n  job-0: finished at 10m → never started\n")


def test_a_gang_that_newly_fails_is_told_first(ykui):
    result = diff_of_case(ykui, "gang-fails", "--json").json
    assert (result["failed"], result["gains"]) == (["train"], [])
    assert [loss["app"] for loss in result["losses"]] == ["train"]
    # Its four pods wait from 1s to the horizon at 1h 30s, and not only until the gang fails at 5m.
    assert result["queues"]["root.ml"]["after"]["wait_ms"]["median"] == 3_629_000
    assert diff_of_case(ykui, "gang-fails").out.startswith("Newly fails\n  train: finished at 10m 2s → failed\n")


def test_lost_work_is_a_loss(ykui):
    (loss,) = diff_of_case(ykui, "lost-work", "--json").json["losses"]
    # A pod of 4 cores leaves at 9h 31s. It starts anew when etl has run for 1m.
    assert loss["app"] == "train"
    assert loss["lost_core_hours"] == pytest.approx(4 * (9 + 31 / 3600))
    assert loss["ends_later_ms"] == (9 * 3600 + 91) * 1000
    assert "train: ends 9h 1m later; loses 36 core-hours of work" in diff_of_case(ykui, "lost-work").out


def diff_of_scenarios(ykui, write, before, after, *more):
    return ykui("diff", write("a.yaml", scenario_text(**before)), write("b.yaml", scenario_text(**after)), *more)


def test_nine_hours_of_lost_work_rank_above_an_hour_of_waiting(ykui, write):
    train = app("train", pods("w", 1, duration="10h", restart=True, node_selector={"pool": "x"}))
    late = app("late", pods("p", 1, duration="1m", node_selector={"pool": "y"}))
    nodes = [node("x", 1, count=2, labels={"pool": "x"}), node("y", 1, labels={"pool": "y"})]
    before = {"nodes": nodes, "apps": [late, train]}
    events = [{"at": "0s", "cordon": "y"}, {"at": "1h", "uncordon": "y"}, {"at": "9h", "remove_node": "x-0"}]
    losses = diff_of_scenarios(ykui, write, before, before | {"events": events}, "--json").json["losses"]
    # `train` waits 2.5s for its first start, and 0.5s for the tick after its restart.
    assert [(loss["app"], loss["after"]) for loss in losses] == [("train", 3000), ("late", 3_600_000)]


def test_a_pod_that_is_lost_for_good_is_no_gain_although_it_waited_less(ykui, write):
    before = {"nodes": [node("n", 1, cordoned=True)], "apps": [app("x", pods("p", 1, duration="1h"))]}
    after = before | {"events": [{"at": "0s", "uncordon": "n"}, {"at": "1m", "remove_node": "n"}]}
    before["events"] = [{"at": "2h", "uncordon": "n"}]
    result = diff_of_scenarios(ykui, write, before, after, "--json").json
    assert (result["gains"], [loss["app"] for loss in result["losses"]]) == ([], ["x"])


def test_an_app_whose_executors_no_longer_start_is_starved_and_the_reverse_is_a_gain(ykui, write):
    apps = [app("x", pods("driver", 1, until="e"), pods("e", 2, count=3, after="driver", duration="1m"))]
    roomy, tight = {"nodes": [node("n", 3)], "apps": apps}, {"nodes": [node("n", 2)], "apps": apps}
    assert "Never starts\n  x: pods that do not start: 0 → 3" in diff_of_scenarios(ykui, write, roomy, tight).out
    reverse = diff_of_scenarios(ykui, write, tight, roomy, "--json").json
    assert ([gain["app"] for gain in reverse["gains"]], reverse["losses"]) == (["x"], [])


def test_a_run_that_would_stop_earlier_is_run_to_the_same_horizon(ykui, write):
    apps = [app("x", pods("p", 1, count=2, duration="10m"))]
    before = {"nodes": [node("n", 2)], "apps": apps, "until": "1h"}
    after = {"nodes": [node("n", 1)], "apps": apps, "until": "1s"}
    result = diff_of_scenarios(ykui, write, before, after, "--json").json
    # One of two waits 10m more. Pods that are due together end 1 ms apart.
    assert result["losses"] == [{"app": "x", "before": 2500, "after": 302_500, "ends_later_ms": 599_999}]
    assert "--until 1h" in result["open"]


def test_in_traces_too_an_app_that_never_starts_is_a_loss(ykui):
    ykui("run", CASES / "starved.yaml", "--trace", "a.jsonl")
    ykui("run", CASES / "starved.yaml", "--config", CASES / "starved-config.yaml", "--trace", "b.jsonl")
    result = ykui("diff", "a.jsonl", "b.jsonl", "--json").json
    assert (result["starved"], result["gains"]) == (["job-0", "job-1", "job-2"], [])
    assert ykui("diff", "a.jsonl", "b.jsonl", "--fail-if", "p95>5m").code == 2


@pytest.mark.parametrize(
    ("before", "after", "is_listed"),
    [("686100ms", "686900ms", False), ("686s", "687s", True), ("3600s", "3659s", False), ("3600s", "3660s", True)],
)
def test_a_change_too_small_to_show_is_no_gain_and_no_loss(before, after, is_listed, ykui, write):
    common = {"nodes": [node("n", 1, cordoned=True)], "apps": [app("x", pods("p", 1))], "shim": False}
    sides = [common | {"events": [{"at": time, "uncordon": "n"}]} for time in (before, after)]
    assert bool(diff_of_scenarios(ykui, write, *sides, "--json").json["losses"]) is is_listed
    assert bool(diff_of_scenarios(ykui, write, *reversed(sides), "--json").json["gains"]) is is_listed
