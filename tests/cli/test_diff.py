import json

from tests.support.building import app, config, node, pods, scenario_text

APPS = [app(name, pods("p", 1, count=2, duration="10s"), queue=f"root.{name}") for name in "ab"]
SCENARIO = scenario_text(config=config({"name": "a"}, {"name": "b"}), nodes=[node("n", 2)], apps=APPS)


def test_another_config_shows_who_gains_and_loses_and_the_first_difference(ykui, write):
    favoured = config({"name": "a"}, {"name": "b", "properties": {"priority.offset": "5"}})
    arguments = "diff", write("s.yaml", SCENARIO).name, "--config", write("q.yaml", json.dumps(favoured)).name
    result = ykui(*arguments, "--json")
    assert result.code == 1
    assert result.json["gains"] == [{"app": "b", "before": 5000, "after": 0}]
    assert result.json["losses"] == [{"app": "a", "before": 5000, "after": 10_000}]
    assert [side["finished_ms"] for side in result.json["queues"]["root.b"].values()] == [20_000, 10_000]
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
