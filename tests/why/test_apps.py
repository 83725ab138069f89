"""`why APP`: remedies for all of its pods, and who held the room."""

import pytest

from tests.support.building import app, config, node, pods

MINUTE = 60_000
TWO_QUEUES = config({"name": "a"}, {"name": "b"})


def changes(answer):
    return [remedy["change"] for remedy in answer["remedies"]]


def holders(answer):
    return {each["app"]: each["amount"] for each in answer["held_by"]}


def behind_a_hog(*groups):
    hog = app("hog", pods("w", 4, count=30, duration="3h"), queue="root.b")
    return {"config": TWO_QUEUES, "nodes": [node("n", 20, count=6)], "apps": [hog, app("x", *groups, at="10m")]}


def test_a_job_of_40_cores_is_offered_a_guarantee_of_40(why):
    answer = why("x", "--at", "20m", **behind_a_hog(pods("w", 4, count=10, duration="30m")))
    assert changes(answer) == [
        "Add 2 nodes like n-0 with 20 cores each (40 cores in all).",
        "Give root.a a guarantee of 40 cores.",
        "End the app hog in root.b.",
    ]
    guarantee = answer["remedies"][1]
    assert guarantee["edit"] == "ykui edit FILE --set queues.root.a.guaranteed.vcore=40"
    assert [(loss["app"], loss["preempted"]) for loss in guarantee["losses"]] == [("hog", 10)]
    assert holders(answer) == {"hog": 120_000}


@pytest.mark.parametrize(("at", "when"), [(("--at", "20m"), "G"), ((), "Earlier, at +00:10:00.000: g")])
def test_executors_that_do_not_exist_yet_are_covered_also_once_the_job_has_finished(why, at, when):
    driver = pods("driver", 4, originator=True, until="executor")
    answer = why("x", *at, **behind_a_hog(driver, pods("executor", 4, count=10, after="driver", duration="30m")))
    assert changes(answer)[1] == f"{when}ive root.a a guarantee of 44 cores."
    assert answer["starts_anyway_at"] // MINUTE == 180


def test_a_gangs_pods_are_not_counted_on_top_of_its_placeholders(why):
    keys = behind_a_hog(pods("w", 4, count=5, task_group="g"))
    keys["apps"][1]["gang"] = {"task_groups": [{"name": "g", "members": 5, "resources": {"vcore": 4}}]}
    assert changes(why("x", "--at", "11m", **keys))[1] == "Give root.a a guarantee of 20 cores."


def test_a_maximum_is_raised_until_no_pod_waits_for_another(why):
    queues = config({"name": "a", "resources": {"max": {"vcore": 2}}})
    answer = why("x", config=queues, nodes=[node("n", 8)], apps=[app("x", pods("w", 1, count=6, duration="10m"))])
    assert changes(answer) == ["From the start of the run: raise the maximum of root.a by 4 cores, to vcore 6."]
    assert holders(answer) == {"x": 2000}


def test_a_late_pod_that_never_waited_does_not_hide_the_gain(why):
    apps = [app("x", pods("w", 1, count=2, duration="10m"), pods("late", 1, delay="2h", duration="1m"))]
    answer = why("x", nodes=[node("n", 1)], apps=apps, shim=False)
    assert changes(answer) == ["From the start of the run: add 1 node like n with 1 core."]
    assert (answer["remedies"][0]["starts_at"], answer["starts_anyway_at"]) == (0, 10 * MINUTE)


def test_a_pod_that_waits_to_run_again_has_not_started(why):
    keys = {"nodes": [node("n", 1, count=2)], "events": [{"at": "5m", "remove_node": "n-1"}], "shim": False}
    answer = why("x", "--at", "10m", apps=[app("x", pods("w", 1, count=2, restart=True))], **keys)
    assert changes(answer) == ["Add 1 node like n-0 with 1 core."]
    assert "starts_anyway_at" not in answer


def test_a_rejected_app_and_a_failed_gang_get_remedies(why):
    closed = config({"name": "a"})
    del closed["partitions"][0]["queues"][0]["submitacl"]
    answer = why("x", config=closed, nodes=[node("n", 2)], apps=[app("x", pods("w", 1, count=2), user="ann")])
    assert changes(answer) == ["From the start of the run: add ann to the submitacl of root.a."]

    gang = {"style": "hard", "timeout": "20s", "task_groups": [{"name": "g", "members": 3, "resources": {"vcore": 1}}]}
    answer = why("x", nodes=[node("n", 1)], apps=[app("x", pods("w", 1, count=3, task_group="g"), gang=gang, at="5s")])
    assert changes(answer) == ["Earlier, at +00:00:05.000: add 2 nodes like n with 1 core each (2 cores in all)."]


@pytest.mark.parametrize("at", [(), ("--at", "1s"), ("--at", "61s")])
def test_an_app_that_waited_only_for_the_shim_needs_no_remedy(why, at):
    answer = why("x", *at, nodes=[node("n", 2)], apps=[app("x", pods("w", 1, duration="1m"), at="1m")])
    assert (answer["remedies"], answer["held_by"]) == ([], [])


def test_the_holders_are_weighted_by_how_long_they_held_the_room(why, ykui):
    apps = [
        app("first", pods("w", 4, duration="15m"), queue="root.b"),
        app("second", pods("w", 4, duration="5m", priority=9), queue="root.b", at="1m"),
        app("x", pods("w", 4, duration="1m"), at="10m"),
        app("after", pods("w", 4, duration="1m"), at="30m"),
    ]
    answer = why("x", config=TWO_QUEUES, nodes=[node("n", 4)], apps=apps, shim=False)
    assert holders(answer) == {"first": 2000, "second": 2000}
    assert "  4 cpu in root.b: first (2) and second (2)\n" in ykui("why", "scenario.yaml", "x").out


def test_many_brief_holders_of_one_gpu_add_up_to_one_gpu(why):
    def gpu(**more):
        return {"name": "w", "resources": {"nvidia.com/gpu": 1}, "duration": "1m", **more}

    apps = [app("brief", gpu(priority=9), count=4), app("x", gpu())]
    answer = why("x", nodes=[{"name": "n", "capacity": {"nvidia.com/gpu": 1}}], apps=apps, shim=False)
    assert holders(answer) == {f"brief-{number}": 0.25 for number in range(4)}


def test_only_what_counts_against_the_limit_is_held(why):
    queues = config({"name": "a", "limits": [{"users": ["*"], "maxresources": {"vcore": 2}}]}, {"name": "b"})
    apps = [
        app("own", pods("w", 2), user="ann"),
        app("other-user", pods("w", 2), user="bob"),
        app("other-queue", pods("w", 2), user="ann", queue="root.b"),
        app("x", pods("w", 1), user="ann", at="1m"),
    ]
    assert holders(why("x", config=queues, nodes=[node("n", 16)], apps=apps)) == {"own": 2000}


def test_only_pods_on_nodes_that_it_could_use_hold_its_room(why):
    nodes = [node("here", 2, labels={"zone": "a"}), node("there", 8, labels={"zone": "b"})]
    apps = [
        app("near", pods("w", 2, node_selector={"zone": "a"})),
        app("far", pods("w", 4, node_selector={"zone": "b"})),
        app("x", pods("w", 1, node_selector={"zone": "a"}), at="1m"),
    ]
    assert holders(why("x", nodes=nodes, apps=apps)) == {"near": 2000}


def test_an_app_whose_pods_linger_says_when_its_work_ended(why):
    lingering = app("x", pods("work", 1, duration="10s"), pods("head", 1, until="work", linger="1m"))
    answer = why("x", "--at", "30s", nodes=[node("n", 2)], apps=[lingering], shim=False)
    assert answer["message"].endswith("Its work ended at +00:00:10.000, and these pods only linger.")
