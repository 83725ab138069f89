"""ResourceQuotas, and what they count of each pod."""

import yaml

from tests.importers.objects import CASES, GI, MI, NODES, job, pod, spark, template, thing
from yksched.results.final import simulate_to_the_end
from yksched.scenario.model import ResourceQuota


def quota(hard, name="q", **spec):
    return thing("ResourceQuota", name, spec={"hard": hard, **spec})


def limited(cpu):
    return {"name": f"c{cpu}", "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": cpu}}}


def started(scenario):
    return sum(app.started for app in simulate_to_the_end(scenario).apps.values())


def test_only_the_pods_that_fit_the_quota_run(imported):
    result = simulate_to_the_end(imported.files(CASES / "resource-quota.yaml", *NODES, "--until", "10m"))
    (app,) = result.apps.values()
    assert (app.started, app.stuck, result.queues["root.flows"].peak_usage["vcore"]) == (4, 6, 4000)


def test_every_spelling_of_a_bound_is_read_and_the_others_are_named(imported):
    hard = {"cpu": "8", "requests.cpu": "6500m", "memory": "1Gi", "limits.memory": "2Gi", "pods": 0}
    hard |= {"requests.nvidia.com/gpu": 2, "requests.storage": "1Ti", "count/jobs.batch": 3}
    scenario = imported(quota(hard), quota({"pods": 1}, "scoped", scopes=["BestEffort"]), job())
    requests = {"vcore": 6500, "memory": GI, "pods": 0, "nvidia.com/gpu": 2}
    assert scenario.resource_quotas == (ResourceQuota("q", "default", requests, {"memory": 2 * GI}),)
    caveats = " ".join(each.text for each in scenario.caveats)
    assert "count/jobs.batch" in caveats and "scopes: scoped" in caveats and "requests.storage" in imported.said


def test_limits_are_summed_with_the_defaults_of_a_limit_range(imported):
    limit_range = thing("LimitRange", spec={"limits": [{"type": "Container", "default": {"cpu": "2"}}]})
    workers = job(parallelism=5, template=template(containers=[limited("3"), {"name": "bare"}]))
    scenario = imported(quota({"limits.cpu": 12}), limit_range, workers)
    assert scenario.apps[0].pods[0].limits == (("vcore", 5000),) and started(scenario) == 2


def test_a_container_that_does_not_state_what_the_quota_bounds_is_refused(imported):
    lacking = pod("lacking", containers=[limited("2")], initContainers=[{"name": "init"}])
    scenario = imported(quota({"limits.cpu": 100}), lacking, pod("whole", containers=[limited("2")]))
    assert started(scenario) == 1
    assert "does not state limits.cpu: Pod lacking" in " ".join(imported.said.split())


def test_spark_limits_memory_to_its_request_and_cpu_only_if_told(imported):
    hard = {"limits.cpu": 100, "limits.memory": "100Gi"}
    (app,) = imported(quota(hard), spark(driver={"coreLimit": "1200m"})).apps
    driver, executor = app.pods
    assert (driver.limits, driver.lacks, driver.resources["memory"]) == ((("vcore", 1200),), (), 1408 * MI)
    assert executor.lacks == ("limits.cpu",)


def test_a_scenario_keeps_its_quota_and_takes_a_new_one_of_the_same_name(imported, write):
    imported(quota({"limits.cpu": 2}))
    base = write("base.yaml", imported.text)
    workers = write("job.yaml", yaml.safe_dump(job(parallelism=3, template=template(containers=[limited("2")]))))
    assert started(imported.files(base, workers)) == 1
    assert started(imported.files(base, workers, write("q.yaml", yaml.safe_dump(quota({"limits.cpu": 4}))))) == 2


def test_a_quota_of_a_namespace_without_apps_gets_a_warning(imported):
    imported(quota({"pods": 1}), job(metadata={"namespace": "other"}))
    assert "default/q" in imported.said.partition("Warnings")[2]


def test_running_pods_use_up_the_quota_and_a_history_leaves_it_out(imported):
    old = pod("old", {"creationTimestamp": "2026-01-01T00:00:00Z"}, nodeName="node-0", schedulerName="yunikorn")
    old["status"] = {"phase": "Running", "startTime": "2026-01-01T00:00:00Z"}
    assert started(imported(quota({"cpu": 2}), old, job(parallelism=3))) == 2
    assert not imported(quota({"cpu": 2}), old, flags=(*NODES, "--history")).resource_quotas
    assert "ResourceQuotas, since the history" in imported.said
