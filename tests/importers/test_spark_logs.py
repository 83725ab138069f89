"""Spark's event logs."""

import gzip
import json

import pytest

from tests.importers.objects import GI, MI, NODES, YK, size, sizes
from tests.support.recorded import ROOT

PACKED = ROOT / "tests/data/histories"
START = 1_772_614_800_000  # 2026-03-04 09:00 UTC.
PROPERTIES = {
    "spark.master": "k8s://https://kubernetes.default",
    "spark.submit.deployMode": "client",
    "spark.kubernetes.submitInDriver": "true",
    "spark.kubernetes.namespace": "etl",
    "spark.kubernetes.resource.type": "python",
    "spark.kubernetes.driver.label.queue": "root.etl",
    "spark.executor.memory": "5g",
    "spark.executor.cores": "2",
    "spark.executor.instances": "2",
    "spark.hadoop.fs.s3a.secret.key": "hunter2",
}
DYNAMIC = {"spark.dynamicAllocation.enabled": "true", "spark.executor.instances": "1"}


def event(kind, second=None, **fields):
    data = {"Event": f"SparkListener{kind}"} | {key.replace("_", " "): value for key, value in fields.items()}
    if second is not None:
        data["Timestamp"] = START + second * 1000
    return json.dumps(data, separators=(",", ":")) + "\n"


def beginning(job="job", second=0, properties=()):
    return (
        event("LogStart", Spark_Version="3.5.3")
        + event("EnvironmentUpdate", Spark_Properties=PROPERTIES | dict(properties))
        + event("ApplicationStart", second, App_Name="name", App_ID=job, User="ann")
    )


def added(number, second, profile=0, cores=2):
    info = {"Total Cores": cores, "Resource Profile Id": profile}
    return event("ExecutorAdded", second, Executor_ID=str(number), Executor_Info=info)


def removed(number, second, reason="Executor killed by driver."):
    return event("ExecutorRemoved", second, Executor_ID=str(number), Removed_Reason=reason)


def usual_log():
    return beginning() + added(1, 60) + added(2, 70) + event("TaskStart", Pad="ab" * 400) + event("ApplicationEnd", 160)


def assert_is_the_usual_job(scenario, is_compacted=False):
    (app,) = scenario.apps
    driver, executors = app.pods
    assert (app.id, app.queue, app.tags) == ("job", "root.etl", {"namespace": "etl"})
    # Python's overhead is 40%: 1024Mi and 409Mi for the driver, 5Gi and 2Gi for an executor.
    assert sizes(app) == {"driver": (1, size(1000, 1433 * MI)), "executor": (2, size(2000, 7 * GI))}
    assert (driver.originator, driver.until) == (True, "executor")
    assert (executors.after, executors.delay) == ("driver", 0)
    if is_compacted:
        assert executors.durations == (100_000, 90_000)
    else:
        assert executors.spark.stages[0].work == 2 * (100_000 + 90_000)


def test_executors_follow_their_driver_and_their_wait_is_not_run_time(imported, write):
    assert_is_the_usual_job(imported.files(write("logs/job", usual_log()).parent, *NODES))
    assert "hunter2" not in imported.text
    assert "does not say how long the job waited" in imported.said


@pytest.mark.parametrize("codec", ["zstd", "lz4", "snappy", "lzf"])
def test_each_codec_of_spark(imported, write, codec):
    packed = (PACKED / f"job.{codec}").read_bytes()
    assert_is_the_usual_job(imported.files(write(f"job.{codec}", packed), *NODES))


@pytest.mark.parametrize("codec", ["zstd", "snappy"])  # The other two hold so short a log in one block.
def test_a_log_that_is_still_being_written(imported, write, codec):
    packed = (PACKED / f"job.{codec}").read_bytes()
    unfinished = imported.files(write(f"job.{codec}.inprogress", packed[: -len(packed) // 10]), *NODES)
    assert unfinished.apps[0].pods[1].spark.stages[0].work == 2 * 10_000
    assert "end with their log: job" in imported.said


@pytest.mark.parametrize("codec", ["zstd", "lz4", "snappy", "lzf"])
def test_a_damaged_log(imported, write, codec):
    assert f"job.{codec}: is not {codec} data" in imported.error(write(f"job.{codec}", usual_log()).name)


def test_a_log_from_gzip_and_from_standard_input(imported, write, ykui):
    assert_is_the_usual_job(imported.files(write("job.gz", gzip.compress(usual_log().encode())), *NODES))
    assert "1 app and 3 pods" in ykui("import", "-", "-o", "piped.yaml", stdin=usual_log()).out


def test_a_rolling_log_is_read_in_order_from_its_last_compacted_file(imported, write):
    write("logs/eventlog_v2_job/appstatus_job", "")
    write("logs/eventlog_v2_job/events_8_job", beginning() + added(7, 5))
    write("logs/eventlog_v2_job/events_9_job.compact", beginning() + added(1, 60))
    last = write("logs/eventlog_v2_job/events_10_job", added(2, 70) + event("ApplicationEnd", 160))
    assert_is_the_usual_job(imported.files("logs", *NODES), is_compacted=True)
    assert "when it compacted these logs: job" in imported.said
    assert_is_the_usual_job(imported.files(last.parent, *NODES), is_compacted=True)

    last.rename(last.with_name("events_11_job"))
    last.parent.parent.with_name("s.yaml").unlink()
    assert "events_10 is missing" in imported.error("logs")


def test_a_lost_executor_and_its_replacement_are_the_same_work(imported, write):
    lost = removed(1, 40, "The executor with id 1 was deleted by a user or the framework.")
    lives = added(1, 10) + added(2, 10) + lost + added(3, 70)
    log = beginning(properties=DYNAMIC) + lives + event("ApplicationEnd", 100)
    executors = imported.files(write("job", log), *NODES).apps[0].pods[1]
    assert (executors.durations, executors.delay) == ((60_000, 90_000), 0)


def test_the_wait_for_the_first_executor_does_not_delay_later_ones(imported, write):
    lives = added(1, 50) + added(2, 80) + removed(2, 100) + removed(1, 120)
    log = beginning(properties=DYNAMIC) + lives + event("ApplicationEnd", 600)
    driver, executors = imported.files(write("job", log), *NODES).apps[0].pods
    assert (executors.delays, executors.durations) == ((0, 30_000), (70_000, 20_000))
    assert (driver.until, driver.duration) == (None, 550_000)


def test_a_resource_profile_gives_its_executors_another_size(imported, write):
    requests = {
        "memory": {"Amount": 8192},
        "memoryOverhead": {"Amount": 1024},
        "gpu": {"Amount": 1, "Vendor": "amd.com"},
    }
    profile = event("ResourceProfileAdded", Resource_Profile_Id=1, Executor_Resource_Requests=requests)
    log = beginning(properties=DYNAMIC) + profile + added(1, 5, profile=1, cores=8) + event("ApplicationEnd", 60)
    (app,) = imported.files(write("job", log), *NODES).apps
    assert sizes(app)["profile1-executor"] == (1, size(8000, 9 * GI, **{"amd.com/gpu": 1}))


def test_a_gang_comes_from_the_annotations(imported, write):
    groups = json.dumps([{"name": "workers", "minMember": 2, "minResource": {"cpu": "2", "memory": "7Gi"}}])
    properties = {
        f"spark.kubernetes.driver.annotation.{YK}task-groups": groups,
        f"spark.kubernetes.executor.annotation.{YK}task-group-name": "workers",
    }
    log = beginning(properties=properties) + added(1, 5) + event("ApplicationEnd", 60)
    (app,) = imported.files(write("job", log), *NODES).apps
    assert (app.gang.members, app.pods[1].task_group) == (2, "workers")


def test_a_folder_with_other_masters_a_broken_log_and_a_part_of_its_time(imported, write):
    yarn = {"spark.master": "yarn", "spark.yarn.queue": "night", "spark.kubernetes.submitInDriver": "false"}
    write("logs/a", beginning("early") + added(1, 5) + event("ApplicationEnd", 60))
    write("logs/b", beginning("on-yarn", 3600, yarn) + added(1, 3610) + event("ApplicationEnd", 3700))
    write("logs/c", beginning("laptop", 3600, {"spark.master": "local[*]"}))
    write("logs/d", event("LogStart") + "garbage\n")
    (app,) = imported.files("logs", "--from", "09:30", "--skip-bad", *NODES).apps
    assert (app.id, app.at, app.queue, app.user, list(sizes(app))) == (
        "on-yarn",
        1_800_000,
        "night",
        "ann",
        ["executor"],
    )
    assert "local master: laptop" in imported.said and "logs/d:2: is not one of Spark's events" in imported.said
