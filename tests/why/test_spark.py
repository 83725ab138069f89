"""`why` for Spark jobs: what their time is due to, and remedies that tell when they would finish."""

import pytest

from tests.support.building import app, config, node, pods, scenario_text


def spark(name="x", count=4, queue="root.a", **keys):
    settings = {key: keys.pop(key) for key in ("after", "deadline", "at") if key in keys}
    return app(name, pods("e", 1, count=count, spark=keys), queue=queue, **settings)


def capped(cores):
    return config({"name": "a", "resources": {"max": {"vcore": cores}}}, {"name": "b"})


@pytest.fixture
def why(ykui, write):
    def ask(apps, *words, remedies="0", **keys):
        keys = {"nodes": [node(f"n{number}", 1) for number in range(4)], "shim": False} | keys
        result = ykui("why", write("case.yaml", scenario_text(apps=apps, **keys)), *words, "--remedy-time", remedies)
        assert result.code == 0
        return result.json if "--json" in words else " ".join(result.out.split())

    return ask


def test_waiting_for_room(why):
    """Alone it runs five rounds. On two executors it waits 30 s for more, and then runs ten."""
    job = spark(tasks="20x1m")
    facts = why([job], "x", "--json", config=capped(2))["spark"]
    assert (facts["took_ms"], facts["alone_ms"], facts["done"]) == (630_000, 300_000, True)
    assert facts["due_to"] == {"room": 330_000, "own_settings": 240_000, "chain": 60_000}
    text = why([job], "x", config=capped(2))
    assert "It took 10m 30s. With all the room that it asks for, it takes 5m. 52% 5m 30s waiting for room" in text
    assert "38% 4m its own settings: it asks for at most 4 executors" in text
    assert "0 20 tasks, 20m in all: +00:00:30 to +00:10:30" in text


def test_its_own_longest_chain(why):
    stages = [{"name": "read", "tasks": "9m 2x1m"}, {"name": "side", "tasks": "2m", "after": []}]
    stages.append({"name": "join", "tasks": "2x30s", "reads": ["read", "side"], "delay": "1m"})
    job = spark(stages=stages, startup="10s")
    facts = why([job], "x", "--json")["spark"]
    assert (facts["chain"], facts["due_to"]) == (["read", "join"], {"chain": 630_000, "startup": 10_000})
    text = why([job], "x")
    assert "It took 10m 40s, and more room would not shorten that. The largest part is its own longest chain" in text
    assert "stages read and join, with a task of 9m in stage read, and 1m in the driver" in text


def test_lost_work(why):
    """The spare node takes the new executor at once. It repeats 10m of the first stage, and 5m of the second."""
    job, events = spark(count=1, stages=["10m", "10m"]), [{"at": "15m", "remove_node": "n0"}]
    facts = why([job], "x", "--json", events=events)["spark"]
    assert facts["due_to"] == {"chain": 1_200_000, "lost_work": 900_000}
    assert (facts["lost_executors"], facts["lost_tasks"], facts["lost_work_ms"]) == (1, 2, 900_000)
    assert facts["stages"][0]["runs"] == [
        {"start": 0, "launch": 0, "end": 600_000},
        {"start": 900_000, "launch": 900_000, "end": 1_500_000},
    ]
    text = why([job], "x", events=events)
    assert "43% 15m work lost, by estimate: 1 executor and 15m of work in 2 tasks" in text
    assert "+00:00:00 to +00:10:00, and 10m again for lost output" in text


def test_a_job_that_is_under_way(why):
    job = spark(stages=["4x2m", "4x1m"])
    early, late = (why([job], "x", "--at", time, config=capped(1)) for time in ("2m", "10m"))
    assert "In 2m it has ended 0 of its 2 stages. With all the room that it asks for, the whole job takes 3m:" in early
    assert "4 tasks, 4m in all: not begun" in early
    assert (
        "1 of its 2 stages. With all the room that it asks for, the whole job takes 3m, so it has lost at least 7m"
        in late
    )
    assert "70% 7m waiting for room" in late


@pytest.mark.parametrize(("time", "launch"), [("3m", 180_000), ("6m", 300_000), ("1h", 300_000)])
def test_a_stage_waits_for_a_slot_behind_an_earlier_one(why, time, launch):
    job = spark(count=1, stages=["5x1m", {"tasks": "5x1m", "after": []}, {"tasks": "9x1m", "after": []}])
    assert why([job], "x", "--at", time, "--json")["spark"]["stages"][1]["runs"][0]["launch"] == launch
    assert f"of which {launch // 60_000}m without a free slot 2 9 tasks" in why([job], "x", "--at", time)


def test_executors_that_were_withdrawn_or_never_asked_for(why):
    assert "withdrawn by its driver" in why([spark(tasks="1m")], "x/e-3", config=capped(1))
    assert "Its driver has not asked for so many executors." in why([spark(tasks="1m")], "x/e-9")


def test_a_link_of_a_chain_lost_only_the_time_by_which_it_was_slower(why):
    apps = [spark(tasks="20x1m"), spark("y", count=1, tasks="1m", after="x", deadline="10m")]
    assert "x +00:00:00 to +00:10:30: waited 5m 30s (root.a's maximum of vcore)" in why(apps, "y", config=capped(2))


@pytest.mark.parametrize(("count", "dynamic", "end"), [(4, False, "06:00"), (0, {"max": 4}, "06:03")])
def test_a_remedy_tells_when_the_end_of_the_chain_would_finish(why, count, dynamic, end):
    apps = [spark(count=count, tasks="20x1m", dynamic=dynamic), spark("y", 1, tasks="1m", after="x", deadline="00:07")]
    text = why(apps, "y", config=capped(2), start="2026-12-30 00:00 UTC", remedies="20s")
    assert "raise the maximum of root.a by 2 cores" in text
    assert f"With that, y finishes at 00:{end} UTC, with" in text


def test_a_spark_job_pays_by_finishing_later(why):
    """With two of the four nodes, it takes 10m in place of 5m."""
    waiter = app("w", pods("p", 1, count=2, duration="1h"))
    other = spark(tasks="20x1m", queue="root.b", at="1s", min_registered=0)
    [remedy, *_] = why([waiter, other], "w", "--json", "--at", "0s", config=capped("500m"), remedies="20s")["remedies"]
    assert "x in root.b finishes 5m later" in remedy["who_pays"]
    assert remedy["losses"][0]["not_started"] == 0


def test_a_rough_job_has_no_tasks_to_tell_of(why):
    job = spark(work="20m", tasks=1200, rough=True)
    facts = why([job], "x", "--json", config=capped(2))["spark"]
    assert (facts["due_to"], facts["chain"], facts["stages"]) == ({"room": 330_000, "own_settings": 300_000}, [], [])
    text = why([job], "x", config=capped(2))
    assert "48% 5m its work, on the 4 executors that it asks for This is rough: its tasks are not known" in text
    assert "stage" not in text + why([job], "x", "--at", "1m", config=capped(2))
