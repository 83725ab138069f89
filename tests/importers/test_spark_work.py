"""The work in Spark's event logs: stages, tasks, what the job wanted, and its place in a pipeline."""

import random
from heapq import heapreplace
from pathlib import Path

import pytest

from tests.importers.objects import MI, size, sizes
from tests.support.spark_logs import HOUR, Log
from yksched import Op, Simulation, load_scenario
from yksched.results.sources import simulate
from yksched.scenario.spark import Dynamic, Stage, Tasks
from ykui.importers.spark_logs.tasks import condensed

CASES = Path(__file__).parent / "cases/spark-logs"
NODES = ("--nodes", "count=4,cpu=16,memory=64Gi")
ONE = {"executor.instances": 1}
DYNAMIC = {"dynamicAllocation.enabled": "true"}


@pytest.fixture
def spark_of(imported, write):
    return lambda log: imported.files(write("job", str(log)), *NODES).apps[0].pods[1].spark


def begun(settings=ONE):
    return Log(settings=settings).executor(1, at=5)


def shape(spark):
    """Each stage's name, what it reads and comes after, and its delay in seconds."""
    return [(each.name, each.reads, each.after, each.delay / 1000) for each in spark.stages]


def lengths(stage):
    return [tasks.length / 1000 for tasks in stage.tasks for _ in range(tasks.number)]


# Stages


def test_a_job_keeps_its_tasks_and_the_drivers_time_but_not_its_waits(spark_of):
    log = begun().stage(0, 2).stage(1, 1, parents=[0])
    job = log.job(7, 0, 1)
    log.run(0, 7, [20, 10])
    log.run(1, 38, [4], kind="ResultTask")
    assert spark_of(log.job_ends(job, 42).end(45)).stages == (
        Stage("0", (Tasks(1, 20_000), Tasks(1, 10_000)), delay=2000),
        Stage("1", (Tasks(1, 4000),), reads=("0",), delay=1000),
        Stage("end", after=("1",), delay=3000),
    )


def test_a_job_follows_the_one_that_had_ended(spark_of):
    log = begun().stage(0, 1, cached=True).stage(1, 1)
    log.action(0, 5, [10], kind="ResultTask")
    log.action(1, 45, [10], kind="ResultTask")
    spark = spark_of(log.end(55))
    assert shape(spark) == [("0", (), (), 0), ("1", (), ("0",), 30)]
    assert [stage.caches for stage in spark.stages] == [True, False]


def test_jobs_of_two_threads_follow_only_their_own(spark_of):
    log = begun().stage(0, 1).stage(1, 1).stage(2, 1).stage(3, 1)
    for stage, at, length in (0, 5, 10), (1, 5, 20), (2, 16, 30), (3, 27, 5):
        log.action(stage, at, [length], kind="ResultTask")
    assert shape(spark_of(log.end(46)))[2:] == [("2", (), ("0",), 1), ("3", (), ("1",), 2)]


def test_with_adaptive_execution_a_skipped_stage_stands_for_the_one_that_ran(spark_of):
    log = begun().stage(0, 1, rdd=10).stage(1, 1, rdd=11).stage(2, 1, rdd=11).stage(3, 1, parents=[2], rdd=12)
    log.action(0, 5, [10])
    log.action(1, 5, [20])
    log.action(3, 26, [5], 2)
    assert shape(spark_of(log.end(31)))[:3] == [("0", (), (), 0), ("1", (), (), 0), ("3", ("1",), (), 1)]


# Tasks


def one_stage(*tasks):
    log = begun().stage(0, 2)
    job = log.job(5, 0)
    log.submit(0, 5)
    for partition, start, end, more in tasks:
        log.task(0, partition, start, end, **more)
    return log.complete(0, 90).job_ends(job, 90).end(90)


def test_what_a_loss_made_it_repeat_is_not_its_work(spark_of):
    log = one_stage(
        (0, 5, 15, {}),
        (1, 15, 18, {"reason": "ExecutorLostFailure"}),
        (0, 5, 15, {"reason": "Resubmitted"}),
        (1, 30, 31, {"reason": "FetchFailed"}),
        (0, 40, 70, {"Index": 1}),
        (1, 70, 75, {"Index": 0}),
    )
    assert lengths(spark_of(log).stages[0]) == [10, 5]


def test_a_tasks_own_failures_are_part_of_it(spark_of):
    log = one_stage((0, 5, 9, {"reason": "ExceptionFailure"}), (0, 9, 19, {}), (1, 19, 20, {}))
    assert lengths(spark_of(log).stages[0]) == [14, 1]


def test_a_task_whose_second_copy_won_lasts_from_its_first_launch(spark_of):
    log = one_stage((0, 35, 45, {"Speculative": True}), (0, 5, 46, {"reason": "TaskKilled"}), (1, 5, 6, {}))
    assert lengths(spark_of(log).stages[0]) == [40, 1]


def end_on(slots, times):
    free_at = [0] * slots
    for time in times:
        heapreplace(free_at, free_at[0] + time)
    return max(free_at)


@pytest.mark.parametrize("seed", range(6))
def test_a_few_numbers_schedule_much_as_every_task_does(seed):
    rng = random.Random(seed)
    times = [round(10_000 * rng.lognormvariate(0, rng.choice([0.2, 0.8]))) for _ in range(2000)]
    tasks = condensed(times)
    short = [each.length for each in tasks for _ in range(each.number)]
    assert len(tasks) <= 29 and len(short) == 2000
    for slots in (1, 10, 100, 500, 2000):
        assert end_on(slots, short) == pytest.approx(end_on(slots, times), rel=0.1)


# What it wanted


def test_the_settings_say_how_it_asks_for_executors(spark_of):
    settings = DYNAMIC | {"dynamicAllocation.maxExecutors": 40, "dynamicAllocation.executorIdleTimeout": "2min"}
    log = (
        Log(settings=settings | {"executor.cores": 8, "task.cpus": 2}).executor(1, 9, cores=8, requested=6).stage(0, 1)
    )
    spark = spark_of(log.end(log.action(0, 5, [10], slots=[(9, 1)])))
    assert (spark.dynamic, spark.slots, spark.startup) == (Dynamic(max=40, idle_timeout=120_000), 4, 3000)


def test_the_least_startup_of_all_logs_counts(imported, write):
    for name, registered in ("a", 12), ("b", 600):
        log = Log(name, settings=ONE).executor(1, registered).stage(0, 1)
        write(f"logs/{name}", str(log.end(log.action(0, registered, [10]))))
    assert [app.pods[1].spark.startup for app in imported.files("logs", *NODES).apps] == [12_000, 12_000]


def test_ten_executors_with_room_for_nine_take_a_ninth_longer(imported):
    scenario = imported.files(CASES / "ten-executors.log", "--nodes", "cpu=10,memory=64Gi")
    assert simulate(scenario).apps["ten-executors"].runtime.length == pytest.approx(11.3 * 60_000, abs=10_000)


def test_a_starved_job_wants_what_it_asked_for(imported):
    assert sizes(imported.files(CASES / "starved.log", *NODES).apps[0])["executor"][0] == 25


# Traps


@pytest.mark.parametrize("name", ["removed-once", "removed-twice", "decommissioned"])
def test_the_first_removal_tells_that_an_executor_was_given_back(imported, name):
    executors = imported.files(CASES / f"{name}.log", *NODES).apps[0].pods[1]
    assert (executors.delays, executors.duration) == ((5000, 3_605_000, 7_205_000), 300_000)


def test_executors_that_were_scaled_down_come_again(imported):
    starts = [
        each.t for each in Simulation(imported.files(CASES / "scale-down.log", *NODES)).run() if each.op is Op.ALLOCATE
    ]
    assert [round(time / 60_000) for time in starts] == [0, 0, 0, 50, 50]


def test_two_profiles_have_pods_of_their_own(imported):
    assert list(sizes(imported.files(CASES / "two-profiles.log", *NODES).apps[0])) == [
        "driver",
        "executor",
        "profile1-executor",
    ]


def test_a_profile_has_the_first_ones_overhead_but_not_its_gpu(imported):
    (app,) = imported.files(CASES / "profile-size.log", *NODES).apps
    assert sizes(app)["profile1-executor"] == (1, size(1000, 33587 * MI))


@pytest.mark.parametrize("name", ["redacted", "redacted-gang"])
def test_a_redacted_value_is_unknown(imported, name):
    (app,) = imported.files(CASES / f"{name}.log", *NODES).apps
    assert (app.queue, app.tags, app.gang) == ("", {"namespace": "default"}, None)
    assert "which is unknown because Spark redacted it" in imported.said


@pytest.mark.parametrize("partial", ["a.inprogress", "z.inprogress"])
def test_of_two_logs_of_one_job_the_whole_one_counts(imported, write, partial):
    write(f"logs/{partial}", str(begun()))
    write("logs/m", str(begun().end(65)))
    assert imported.files("logs", *NODES).apps[0].pods[1].spark.stages[0].work == 60_000


def test_attempts_come_one_after_another(imported):
    scenario = imported.files(CASES / "attempts", *NODES)
    assert scenario.apps[1].after == (scenario.apps[0].id,)
    assert simulate(scenario).queues["root.default"].peak_usage["vcore"] == 9000


# Pipelines


@pytest.fixture
def two_nights(write):
    for night in 0, 1:
        for name, at in ("ledger", 2 * HOUR), ("report", 3 * HOUR):
            at += 24 * HOUR * night
            log = Log(f"{name}-{night}", at, ONE).executor(1, at + 5).end(at + HOUR / 2)
            write(f"logs/{name}-{night}", str(log))
    return ("logs", *NODES)


def test_each_run_of_a_job_comes_after_the_latest_run_of_the_other(imported, two_nights):
    scenario = imported.files(*two_nights, "--after", "report-*=ledger-*", "--deadline", "report-*=03:20")
    assert {app.id: (app.after, app.delay) for app in scenario.apps if app.after} == {
        "spark-report-0": (("spark-ledger-0",), 1_800_000),
        "spark-report-1": (("spark-ledger-1",), 1_800_000),
    }
    results = simulate(scenario).apps
    assert [results[f"spark-report-{night}"].late.length // 60_000 for night in (0, 1)] == [10, 10]


@pytest.mark.parametrize("when", ["12:20 Asia/Tokyo", "12:20+09:00", "12:20 +09:00"])
def test_the_zone_of_a_deadline_becomes_the_scenarios(imported, two_nights, when):
    """The report ends at 03:30 UTC, which is 12:30 in Tokyo."""
    scenario = imported.files(*two_nights, "--deadline", f"report-*={when}")
    assert f"{scenario.start:%H:%M %z}" == "11:00 +0900"
    assert simulate(scenario).apps["spark-report-1"].late.length // 60_000 == 10


def test_deadlines_have_one_zone(imported, two_nights):
    both = ("--deadline", "report-0=06:00 UTC", "--deadline", "report-1=06:00 Asia/Tokyo")
    assert "names UTC and Asia/Tokyo" in imported.error(*two_nights, *both)


def test_a_job_without_an_earlier_one_keeps_its_time(imported, two_nights):
    assert imported.files(*two_nights, "--after", "ledger-*=report-*").apps[0].after == ()
    assert "no log of report-* began before them: spark-ledger-0" in imported.said


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--after", "report-0=ledgr-0", "no log has a job with the name or the id 'ledgr-0'; did you mean 'ledger-0'?"),
        ("--after", "report-0", "needs a job's name on the left of ="),
        ("--deadline", "report-0=6:00", "'6:00' is ambiguous"),
        ("--deadline", "report-0=06:00 Berlin", "'Berlin' is not a time zone"),
    ],
)
def test_a_bad_pipeline(imported, two_nights, option, value, cause):
    assert cause in imported.error(*two_nights, option, value)


def test_these_options_need_logs(imported):
    assert "need Spark's event logs" in imported.error(CASES.parent / "spark-submit.sh", "--deadline", "tiles=1h")


BUDGET = """
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{name: keep, namespace: {namespace}}}
spec: {{minAvailable: {least}, selector: {{matchLabels: {{{labels}}}}}}}
"""


@pytest.mark.parametrize(
    ("namespace", "labels", "least", "evictable"),
    [
        ("default", "spark-role: driver", 1, [False, True]),
        ("default", "", 2, [True, True]),
        ("default", "", 3, [False, False]),
        ("other", "", 3, [True, True]),
    ],
)
def test_a_disruption_budget_holds_for_a_logged_job(ykui, write, tmp_path, namespace, labels, least, evictable):
    log = begun({"executor.instances": 2}).executor(2, at=5).end(60)
    budget = write("budget.yaml", BUDGET.format(namespace=namespace, labels=labels, least=least))
    said = ykui("import", write("job", str(log)), budget, *NODES, "-o", tmp_path / "s.yaml").out
    assert [pods.evictable for pods in load_scenario(tmp_path / "s.yaml").apps[0].pods] == evictable
    assert ("PodDisruptionBudgets that select no pod: keep" in said) == (namespace == "other")
