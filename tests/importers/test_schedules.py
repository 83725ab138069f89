"""Work that arrives later: schedules, copies and FILE@TIME."""

import pytest
import yaml

from tests.importers.objects import NODES, pod, ray, spark, starts, template, thing

MINUTE = 60_000
HOUR = 60 * MINUTE


def cron_job(schedule, **spec):
    return thing("CronJob", spec={"schedule": schedule, "jobTemplate": {"spec": {"template": template()}}, **spec})


@pytest.mark.parametrize(
    ("schedule", "zone", "until", "hours"),
    [
        ("0 */6 * * *", None, "1d", [0, 6, 12, 18]),
        ("@daily", None, "2d", [0, 24]),
        ("@every 2h", None, "5h", [2, 4]),
        ("0 9 ? * tue", None, "7d", [33]),
        ("0 9 * * *", "Asia/Tokyo", "2d", [0, 24]),
        ("CRON_TZ=Europe/Paris 0 3 * * *", None, "1d", [2]),
        ("0 0 */4 * 2", None, "6d", [0, 24, 96]),  # The 1st and the 5th, and also Tuesday.
        ("0 0 * * 1/2", None, "7d", [0, 48, 96]),  # The range ends on Saturday.
        ("0 0 2 * 1,*", None, "7d", [24]),
        ("0 22/1 1 JAN-feb *", None, "7d", [22, 23]),
        # 02:30 does not exist on 31 March, which is day 90. On 27 October, day 300, it comes twice.
        ("30 2 30,31 3 *", "Europe/Berlin", "100d", [89 * 24 + 1.5]),
        ("30 2 27 10 *", "Europe/Berlin", "310d", [300 * 24 + 0.5, 300 * 24 + 1.5]),
    ],
)
def test_a_schedule_repeats_until_the_end(schedule, zone, until, hours, imported):
    (app,) = imported(cron_job(schedule, timeZone=zone), flags=(*NODES, "--until", until)).apps
    assert [app.at + group.delay for group in app.pods] == [hour * HOUR for hour in hours]


def test_a_date_that_does_not_exist_never_fires(imported):
    assert not imported(cron_job("0 0 31 2 *"), flags=(*NODES, "--until", "400d")).apps


def test_the_runs_of_a_cron_job_share_their_app_id_and_all_run(imported):
    scenario = imported(cron_job("*/10 * * * *"), flags=(*NODES, "--until", "25m", "--duration", "1m"))
    assert (len(scenario.apps), list(starts(scenario).values())) == (1, [0, 10 * MINUTE, 20 * MINUTE])


def test_many_runs_in_one_app_are_one_group(imported):
    scenario = imported(cron_job("5 * * * *"), flags=(*NODES, "--until", "60h", "--duration", "1m"))
    assert [(group.name, group.count) for group in scenario.apps[0].pods] == [("x", 60)]
    assert list(starts(scenario).values()) == [hour * HOUR + 5 * MINUTE for hour in range(60)]


def test_each_run_of_a_spark_job_is_an_app(imported):
    scheduled = spark() | {"kind": "ScheduledSparkApplication"}
    scheduled["spec"] = {"schedule": "30 * * * *", "template": scheduled["spec"]}
    apps = imported(scheduled, flags=(*NODES, "--until", "2h")).apps
    assert [(app.id, app.at) for app in apps] == [("x-0", 30 * MINUTE), ("x-1", 90 * MINUTE)]


def test_a_ray_cron_job_makes_a_cluster_and_a_submitter_each_time(imported):
    ray_job = {"entrypoint": "python job.py", "shutdownAfterJobFinishes": True, "rayClusterSpec": ray()}
    scheduled = thing("RayCronJob", spec={"schedule": "0 10 * * *", "timeZone": "Asia/Tokyo", "jobTemplate": ray_job})
    scenario = imported(scheduled, flags=(*NODES, "--until", "2d", "--duration", "1m"))
    # Each run has a head, three replicas of two hosts, and a submitter.
    assert sorted(starts(scenario).values()) == [HOUR] * 8 + [25 * HOUR] * 8


def test_a_cron_workflow_creates_its_manifests_at_each_of_its_schedules(imported):
    step = {"name": "submit", "resource": {"action": "create", "manifest": yaml.safe_dump(spark())}}
    spec = {"schedules": ["0 1 * * *", "30 2 * * *"], "when": "{{= true}}", "workflowSpec": {"templates": [step]}}
    apps = imported(thing("CronWorkflow", spec=spec), flags=(*NODES, "--until", "1d")).apps
    assert [app.at for app in apps] == [HOUR, 150 * MINUTE]
    assert "spec.when" in imported.said


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ("61 * * * *", "is not a cron schedule"),
        ("0 0 0 * * *", "five fields"),
        ("* * * * *", "limit of 10,000"),
        ("0 0 * * 7", "from 0 to 6, and not 7"),
        ("0 0 L * *", "and not L"),
        ("0 0 * * 5#2", "and not 5#2"),
        ("0 0 * * mon-sun", "runs backwards"),
        ("*/0 0 * * *", "and not */0"),
    ],
)
def test_a_bad_schedule_is_refused(schedule, words, imported, write):
    error = imported.error(write("in.yaml", yaml.safe_dump(cron_job(schedule))), "--until", "30d")
    assert "spec.schedule" in error and words in error


def test_copies_follow_each_other_and_what_runs_already_is_not_copied(imported):
    running = pod("old", {"labels": {"applicationId": "old"}}, nodeName="node-0")
    scenario = imported(running, pod("new"), flags=(*NODES, "--copies", "3", "--every", "5m"))
    assert list(starts(scenario).values()) == [0, 0, 5 * MINUTE, 10 * MINUTE]
    assert "4 apps and 4 pods" in imported.said


def test_a_file_arrives_at_its_time(imported, write):
    write("a.yaml", yaml.safe_dump(spark()))
    write("b@2x.yaml", yaml.safe_dump(pod()))
    apps = imported.files("a.yaml@90s", "a.yaml@1h", "b@2x.yaml", *NODES).apps
    assert [app.at for app in apps] == [0, 90_000, HOUR]


def test_a_bad_time_is_refused(imported, write):
    write("a.yaml", yaml.safe_dump(pod()))
    assert "'soon' is not a duration" in imported.error("a.yaml@soon")
    assert "needs --copies" in imported.error("a.yaml", "--every", "1m")
