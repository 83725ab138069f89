"""Work by the clock: the start of an import, the order and deadlines of a table, and work laid over a history."""

import json
from datetime import UTC, datetime, time

import pytest

from tests.importers.objects import CASES, NODES, job, worker
from tests.importers.test_past_pods import past_pod
from tests.support.recorded import dump_at
from yksched.results.sources import simulate
from yksched.scenario.dates import Deadline, date_text
from yksched.units import DAY, HOUR, MINUTE, SECOND
from yksched.variants.overrides import with_overrides

NIGHTLY = CASES / "nightly-spark.yaml"
MAP = "app=Job,at=At,duration=Took,cpu=Cpu"
THREE_DAYS = "Job,At,Took,Cpu\na,2026-03-04 09:00,1h,1\nb,2026-03-07 01:00,1h,1\n"


@pytest.fixture
def table(imported, write):
    return lambda text, mapping, *more: imported.files(write("jobs.csv", text), "--map", mapping, *NODES, *more)


def links(scenario):
    return {app.id: (app.at // MINUTE, app.after, app.delay // MINUTE) for app in scenario.apps if app.after}


# The start


@pytest.mark.parametrize(
    ("cell", "hint", "start"),
    [
        ("2026-03-04 09:00", "", "2026-03-04 09:00 UTC"),
        ("2026-03-04 09:00", ":Europe/Berlin", "2026-03-04 09:00 Europe/Berlin"),
        ("2026-03-04T09:00-05:00", "", "2026-03-04 09:00-05:00"),
        ("1772614800", "", "2026-03-04 09:00 UTC"),
        ("09:00", "", "2024-01-01 09:00 UTC"),
        ("90s", "", None),
    ],
)
def test_a_table_starts_with_its_first_job(table, cell, hint, start):
    scenario = table(f"Job,At,Took,Cpu\na,{cell},1h,1\n", MAP.replace("At", f"At{hint}"))
    assert (scenario.start and date_text(scenario.start)) == start


def test_a_dump_starts_at_its_moment(imported, write):
    dump = json.loads(dump_at(90).read_text()) | {"timestamp": 1_772_614_800 * 10**9}
    assert imported.files(write("dump.json", json.dumps(dump))).start == datetime(2026, 3, 4, 9, tzinfo=UTC)


def test_listed_pods_start_at_their_last_change_and_their_history_at_its_first(imported):
    objects = (worker(), past_pod("old", 10, 12, 30), past_pod("new", 40, 45))
    assert date_text(imported(*objects, flags=()).start) == "2026-03-04 09:00:45 UTC"
    assert date_text(imported(*objects, flags=("--history",)).start) == "2026-03-04 09:00:10 UTC"


def test_new_manifests_have_no_start(imported):
    assert imported(job()).start is None


# Tables with an order


def test_a_guarantee_lets_a_pipeline_meet_its_deadline(table):
    heading, *rows = (CASES / "pipeline.csv").read_text().splitlines()
    rows = [f"{row},fin-ledger,06:00" if "fin-report" in row else f"{row},," for row in rows]
    mapping = "app=job,namespace=team,at=submitted,started=started,ended=ended,pods=pods,cpu=cpu,memory=mem"
    text = "\n".join([f"{heading},after,due", *rows])
    scenario = table(text, f"{mapping},after=after,deadline=due", CASES / "pipeline-values.yaml")
    scenario = with_overrides(
        scenario, {"nodes.node.count": "6", "nodes.node.capacity.vcore": "20", "nodes.node.capacity.memory": "80Gi"}
    )
    assert date_text(scenario.start) == "2026-12-30 01:30 UTC"
    report = simulate(scenario).apps["fin-report"]
    assert (report.finished_ms // MINUTE, report.late.length // MINUTE) == (310, 40)  # At 06:40.
    guarantee = {"queues.root.finance.guaranteed.vcore": "44", "queues.root.finance.guaranteed.memory": "160Gi"}
    report = simulate(with_overrides(scenario, guarantee)).apps["fin-report"]
    assert (report.finished_ms, report.is_late) == (pytest.approx(211 * MINUTE, abs=MINUTE), False)  # At 05:01.


def test_a_job_keeps_its_distance_from_the_last_before_it(table):
    text = """Job,At,Start,Took,Cpu,After
        load a,01:00,01:30,30m,1,
        b,01:10,01:10,1h,1,-
        c,02:15,02:15,5m,1,"load a; b"
        d,01:20,02:20,5m,1,b c"""
    scenario = table(text, f"{MAP},started=Start,after=After")
    assert links(scenario) == {"c": (10, ("load a", "b"), 5), "d": (20, ("b", "c"), 0)}


def test_without_real_ends_a_job_keeps_its_own_time(table, imported):
    text = "Job,At,Took,Cpu,After\na,02:00,1h,1,\nb,02:00,1h,1,a\nc,05:00,1h,1,b\n"
    assert links(table(text, f"{MAP},after=After")) == {"b": (0, ("a",), 0), "c": (180, ("b",), 0)}
    assert "Warnings" not in imported.said


def test_a_name_that_comes_again_means_the_last_run(table):
    rows = [f"load,2026-03-0{day} 01:00,1h,1,\nsum,2026-03-0{day} 02:00,1h,1,load\n" for day in (4, 5)]
    scenario = table("Job,At,Took,Cpu,After\n" + "".join(rows), f"{MAP},after=After")
    assert {app.id: app.after for app in scenario.apps if app.after} == {"sum": ("load",), "sum.2": ("load.2",)}


def test_an_unknown_job_is_a_warning_and_a_circle_an_error(table, imported, write):
    assert not links(table("Job,At,Took,Cpu,After\na,02:00,1h,1,lost\n", f"{MAP},after=After"))
    assert "names jobs that are not in the table, or are left out: lost" in imported.said
    circle = write("circle.csv", "Job,At,Took,Cpu,After\na,02:00,1h,1,b\nb,02:00,1h,1,a\n")
    (circle.parent / "s.yaml").unlink()
    assert "apps wait for each other" in imported.error(circle, "--map", f"{MAP},after=After")


@pytest.mark.parametrize(
    ("cell", "hint", "when"),
    [
        ("06:00", "", time(6)),
        ("6:00 PM", "", time(18)),
        ("90m", "", 90 * MINUTE),
        ("1:30", ":h", 90 * MINUTE),
        ("2026-03-05 06:00 UTC", "", datetime(2026, 3, 5, 6, tzinfo=UTC)),
        ("2026-03-05 06:00", ":Europe/Berlin", datetime(2026, 3, 5, 5, tzinfo=UTC)),
    ],
)
def test_deadlines(table, cell, hint, when):
    scenario = table(f"Job,At,Took,Cpu,Due\na,2026-03-04T09:00Z,1h,1,{cell}\n", f"{MAP},deadline=Due{hint}")
    assert scenario.apps[0].deadline == Deadline(when)


@pytest.mark.parametrize(
    ("at", "due", "cause"),
    [("2026-03-04 09:00", "2026-03-05", "the start of that day or its end"), ("5s", "06:00", "is by the clock")],
)
def test_deadlines_that_are_not_clear(imported, write, at, due, cause):
    jobs = write("jobs.csv", f"Job,At,Took,Cpu,Due\na,{at},1h,1,{due}\n")
    assert cause in " ".join(imported.error(jobs, "--map", f"{MAP},deadline=Due").split())


# New work over a history


def test_a_schedule_fires_on_each_day_of_a_history(table):
    scenario = table(THREE_DAYS, MAP, NIGHTLY, "--duration", "20m", "--nodes", "name=big,cpu=200,memory=1Ti")
    # From 09:00 on the 4th until 02:00 on the 7th.
    assert [app.at for app in scenario.apps if app.id.startswith("var")] == [17.5 * HOUR, 17.5 * HOUR + DAY]
    result = simulate(scenario)
    assert result.queues["root.risk"].peak_usage["vcore"] == (1 + 40 * 4) * 1000
    assert result.apps["var-0"].runtime.length == pytest.approx(20 * MINUTE, abs=20 * SECOND)


def test_a_schedule_without_a_zone_is_in_utc_over_a_local_history(table, imported):
    scenario = table(THREE_DAYS, MAP.replace("At", "At:Europe/Berlin"), NIGHTLY)
    assert scenario.apps[0].at == 18.5 * HOUR and "Schedules that name no time zone are in UTC" in imported.said


def test_a_schedule_follows_the_clock_of_a_scenario(table, imported, write):
    table(THREE_DAYS, MAP)
    scenario = imported.files(write("history.yaml", imported.text), NIGHTLY)
    assert [app.at for app in scenario.apps[2:]] == [17.5 * HOUR, 17.5 * HOUR + DAY]


def test_only_the_new_work_is_copied(table):
    scenario = table(THREE_DAYS, MAP, f"{CASES / 'web.yaml'}@1h", "--copies", "3", "--every", "1d")
    assert [(app.id, app.size, app.at, app.every) for app in scenario.apps] == [
        ("web", 3, HOUR, DAY),
        ("a", 1, 0, 0),
        ("b", 1, 64 * HOUR, 0),
    ]


# The work in a history of pods


def spark_pod(name, *times):
    return past_pod(name, *times, labels={"spark-role": name.partition("-")[0]})


def test_the_executors_of_a_history_share_their_work(imported):
    """They ran for 600 s and 300 s, and a third never got room."""
    never = past_pod("executor-3", 10, deleted=610)
    pods = [spark_pod("driver", 0, 0, 612), spark_pod("executor-1", 10, 10, 610), spark_pod("executor-2", 10, 310, 610)]
    scenario = imported(worker(), *pods, never, flags=("--history", "--no-replay"))
    assert "rougher than the tasks of an event log" in imported.said
    for cores, seconds in (("4", 300), ("3", 450), ("2", 900)):
        app = simulate(with_overrides(scenario, {"nodes.n.capacity.vcore": cores})).apps["a"]
        assert app.finished_ms == pytest.approx((10 + seconds) * SECOND, abs=5 * SECOND)


def rank(name, *times, role="worker"):
    labels = {"training.kubeflow.org/job-name": "ddp", "training.kubeflow.org/replica-type": role}
    return past_pod(name, *times, labels=labels)


def test_the_ranks_of_a_history_worked_only_from_when_the_last_started(imported):
    scenario = imported(worker(), rank("w-0", 0, 1, 500), rank("w-1", 0, 200, 500), flags=("--history",))
    assert [(group.count, group.together, group.duration) for group in scenario.apps[0].pods] == [(2, True, 300_000)]


@pytest.mark.parametrize("other", [rank("w-1", 0, 200, 900), rank("ps-0", 0, 200, 500, role="ps")])
def test_training_pods_that_need_not_run_together(imported, other):
    scenario = imported(worker(), rank("w-0", 0, 1, 500), other, flags=("--history",))
    assert not any(group.together for group in scenario.apps[0].pods)
