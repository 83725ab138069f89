"""Predicts real runs of Spark from the logs of other runs. tests/data/spark says how they were made."""

import csv
from functools import cache
from itertools import product
from statistics import median

import pytest
from attrs import evolve

from tests.support.building import app, config, node, pods, scenario
from tests.support.recorded import ROOT
from yksched.results.sources import simulate

FOLDER = ROOT / "tests/data/spark"
TRUTH = {(row["job"], row["run"]): row for row in csv.DictReader((FOLDER / "truth.csv").read_text().splitlines())}
ROOMS = ("room-2", "room-4", "room-6")
JOBS = sorted({job for job, _ in TRUTH})
SHARED = (("wide", "join"), ("chain", "actions"))
DISTURBED = [each for each in TRUTH if each[1] not in ROOMS]


@pytest.fixture
def logged(imported):
    @cache
    def apps(*runs, flags=()):
        files = [FOLDER / f"{job}.{run}.zstd" for job, run in runs]
        found = imported.files(*files, "--nodes", "cpu=16,memory=64Gi", *flags).apps
        return {each.id.removeprefix("spark-"): each for each in found}

    return apps


def errors(run, apps):
    """By job, how far off its time is under the conditions of this run."""
    rows = {job: TRUTH[job, run] for job in apps}
    first = next(iter(rows.values()))
    cores = int(first["cores"])
    queues, rivals, node_cores = [{"name": "spark", "resources": {"max": {"vcore": cores}}}], [], 16
    if run == "preempted":
        size, node_cores = cores // 6, cores
        queues[0]["resources"]["guaranteed"] = {"vcore": 1}
        guarantee = {"guaranteed": {"vcore": 3 * size}}
        queues.append({"name": "rival", "resources": guarantee, "properties": {"preemption.delay": "5s"}})
        group = pods("p", size, count=3, duration=f"{first['rivals_run']}s")
        rivals = [app("rival", group, queue="root.rival", at=f"{float(first['rivals_at']) + 2.5:.1f}s")]
    machine = node("n", node_cores) | {"capacity": {"vcore": node_cores, "memory": "64Gi"}}
    base = scenario(config=config(*queues), nodes=[machine], apps=rivals)
    jobs = [evolve(each, at=round(1000 * float(rows[job]["start"] or 0))) for job, each in apps.items()]
    result = simulate(evolve(base, apps=(*jobs, *base.apps))).apps
    seconds = {job: (result[each.id].finished_ms - result[each.id].started_ms) / 1000 for job, each in apps.items()}
    return {job: abs(seconds[job] / float(rows[job]["seconds"]) - 1) for job in apps}


def test_a_log_predicts_the_same_job_with_other_room(logged):
    pairs = [(job, source, target) for job, source, target in product(JOBS, ROOMS, ROOMS) if source != target]
    found = [errors(target, logged((job, source)))[job] for job, source, target in pairs]
    assert len(found) == 36
    assert median(found) <= 0.025
    assert max(found) <= 0.1


@pytest.mark.parametrize(("job", "source"), list(product(("wide", "chain"), (*ROOMS, "preempted"))))
def test_a_log_predicts_the_run_with_preemption(logged, job, source):
    assert errors("preempted", logged((job, source)))[job] <= 0.1


@pytest.mark.parametrize(("jobs", "source"), list(product(SHARED, (*ROOMS, None))))
def test_two_logs_predict_the_run_in_one_queue(logged, jobs, source):
    run = "-".join(jobs)
    assert max(errors(run, logged(*((job, source or run) for job in jobs))).values()) <= 0.1


@pytest.mark.parametrize(("job", "source"), DISTURBED)
def test_the_logs_of_a_disturbed_run_predict_the_others(logged, job, source):
    apps = logged(*(each for each in DISTURBED if each == (job, source) or each[1] == source != "preempted"))
    assert max(errors(target, {job: apps[job]})[job] for target in ROOMS) <= 0.1


@pytest.mark.parametrize(("job", "source"), DISTURBED)
def test_a_lone_log_of_a_disturbed_run_predicts_the_others(logged, job, source):
    apps = logged((job, source))
    assert max(errors(target, apps)[job] for target in ROOMS) <= 0.1


def test_the_startup_is_a_guess_if_every_executor_waited_and_can_be_given(logged, imported):
    logged(("join", "wide-join"))
    assert "An executor starts up in 15s. That is a guess" in imported.said
    [job] = logged(("join", "wide-join"), flags=("--spark-startup", "4s")).values()
    assert job.pods[-1].spark.startup == 4000
