"""`why` for pipelines, for pods that work together, and for apps that fail."""

import pytest

from tests.support.building import app, node, pods, scenario_text

LOSE_N0 = {"at": "30s", "remove_node": "n0"}


def job(name, duration="10m", size=2, **more):
    return app(name, pods("p", size, duration=duration), **more)


@pytest.fixture
def why(ykui, tmp_path):
    def ask(apps, *words, remedies="0", **keys):
        file = tmp_path / "case.yaml"
        file.write_text(scenario_text(nodes=[node("n0", 2), node("n1", 2)], apps=apps, shim=False, **keys))
        result = ykui("why", file, *words, "--remedy-time", remedies)
        assert result.code == 0
        return result.json if "--json" in words else " ".join(result.out.split())

    return ask


# `load` waits from 02:10 until the hog ends at 03:00. `side` finishes early, so it is no part of the chain.
PIPELINE = [
    job("side", "1m"),
    app("hog", pods("p", 2, count=2, duration="59m"), at="1m"),
    job("load", at="10m"),
    job("report", after=["side", "load"], delay="5m", deadline="03:00"),
]
START = "2026-12-30 02:00 UTC"


def test_a_late_app_is_followed_back_to_the_link_that_waited(why):
    text = why(PIPELINE, "report", start=START, remedies="10s")
    assert "It was due at 03:00:00 UTC, and finished at 03:25:00 UTC, 25m late." in text
    assert "load 02:10:00 to 03:10:00: waited 50m (the cluster out of vcore)" in text
    assert "report after a delay of 5m, 03:15:00 to 03:25:00: did not wait" in text
    assert "The chain spent 50m on waiting and lost work, all of it in load." in text
    assert "What would start all pods of load sooner 1." in text


def test_the_chain_as_json(why):
    answer = why(PIPELINE, "report", "--json", "--at", "30m", start=START)
    links = [(link["app"], link["submitted"], link["finished"], link["waited"]) for link in answer["chain"]]
    assert links == [("load", 600_000, None, 1_200_000), ("report", None, None, 0)]
    assert answer["after_apps"] == {
        "unfinished": ["load"],
        "finished": 1,
        "delay": 300_000,
        "held_by": "load",
        "fate": "under_way",
    }
    assert answer["message"].startswith("It is submitted 5m after load has finished. It is due at 03:00:00 UTC")


def test_an_app_that_came_at_its_own_time_has_no_chain(why):
    assert "chain" not in why([job("a"), job("b", after="a", at="1h")], "b", "--json")


def test_work_that_a_link_lost_is_shown(why):
    first = app("a", pods("p", 2, duration="10m", restart=True))
    assert "lost 1 pod, which set it back 30s" in why([first, job("b", after="a")], "b", events=[LOSE_N0])


def test_a_long_chain_shows_its_ends_and_its_worst_link(why):
    chain = [job("s0", "1s"), *(job(f"s{n}", "1s", after=f"s{n - 1}") for n in range(1, 50))]
    hog = app("hog", pods("p", 2, count=2, duration="1m"), at="29500ms")
    text = why([*chain, hog], "s49")
    assert "s30 +00:00:30 to +00:01:30: waited 59.5s" in text
    assert "and 38 links in between" in text


@pytest.mark.parametrize(
    ("first", "events", "fate"),
    [
        (job("a", queue="root.none.x"), [], "was rejected"),
        (job("a"), [{"at": "5s", "kill": "a"}], "was killed"),
        (job("a", backoff_limit=0), [LOSE_N0], "failed when a/p-0 lost its node"),
        (job("a"), [LOSE_N0], "lost a pod that nothing replaced"),
        (job("a", None), [], "runs for ever"),
        (job("a", size=9), [], "has pods that can never start"),
    ],
)
def test_it_says_why_an_app_never_comes(why, first, events, fate):
    apps = [first, job("b", after="a"), job("c", after="b")]
    assert f"Its app is never submitted. It comes after a, which {fate}." in why(apps, "b/p-0", events=events)
    assert f"It comes after b. Earlier in that chain, a {fate}." in why(apps, "c", events=events)


def test_ranks_that_never_all_fit(why):
    apps = [app("x", pods("r", 2, count=3, together=True, duration="1h"))]
    assert "It can never finish: its pods work only together, and 1 pod can never start." in why(apps, "x")
    assert "But it is idle, and waits for 1 other pod of its app." in why(apps, "x/r-0")


def test_the_time_that_ranks_stood_idle(why):
    apps = [app("x", pods("r", 2, count=2, together=True, duration="1m", restart=True))]
    events = [LOSE_N0, {"at": "50s", "add_nodes": node("n2", 2)}]
    during = {"running": 1, "missing": 1, "worked": 30_000, "work": 60_000, "idle": 0, "idle_since": 30_000}
    assert why(apps, "x", "--at", "40s", "--json", events=events)["together"] == during
    assert "Some held their nodes for 20s while they waited for the rest." in why(apps, "x", events=events)


def test_the_cause_of_a_failure(why):
    apps = [app("x", pods("p", 2, count=2, duration="1h", restart=True), backoff_limit=0)]
    cause = "failed at +00:00:30.000, when x/p-0 lost its node. Its backoff_limit allows 0 lost pods."
    assert f"It {cause}" in why(apps, "x", events=[LOSE_N0])
    assert f"Its app {cause}" in why(apps, "x/p-1", events=[LOSE_N0])


def test_a_jobs_name_leads_to_its_run(ykui, write):
    file = write("s.yaml", scenario_text(nodes=[node("n0", 2)], apps=[job("etl-3f9a1c2e77b0")]))
    assert "did you mean 'etl-3f9a1c2e77b0'?" in ykui("why", file, "etl").err
