"""How the jobs of manifests end: ranks, limits on lost pods, restarts, and Spark's shared work."""

import pytest
from attrs import evolve

from tests.importers.objects import CASES, NODES, job, ray, spark, template, thing
from tests.support.building import trace
from yksched import Op, Simulation
from yksched.results.model import Outcome
from yksched.results.sources import simulate
from yksched.scenario.events import Event, RemoveNode
from yksched.scheduler.caches.switches import PLAIN
from yksched.units import HOUR, MINUTE, SECOND
from yksched.variants.overrides import with_overrides

NODE = "--nodes cpu=16,memory=64Gi"
GROWTH = """partitions:
  - name: default
    placementrules: [{name: tag, value: namespace}]
    queues: [{name: root, submitacl: '*', queues: [{name: growth}]}]
"""
FIVE_MINUTES = (*NODES, "--duration", "5m")


def about(time):
    """The shim and Spark's batches of requests add some seconds."""
    return pytest.approx(time + 10 * SECOND, abs=10 * SECOND)


# Ranks


def test_ranks_finish_only_if_all_fit(case, write):
    queues = write("queues.yaml", GROWTH)
    scenario = case("all-ranks.yaml", f"--nodes cpu=64,memory=256Gi,gpu=8 --duration 3h --config {queues}")
    (app,) = simulate(scenario).apps.values()
    assert app.finished_ms == about(3 * HOUR)
    halved = with_overrides(scenario, {"queues.root.growth.max.nvidia.com/gpu": "4"})
    (app,) = simulate(halved).apps.values()
    assert (app.finished_ms, app.running, app.waiting) == (None, 4, 4)


def training(kind, key, name="x", more=(), **replicas):
    roles = {role: {"replicas": count, "template": template()} for role, count in replicas.items()}
    return thing(kind, name, spec={key: roles, **dict(more)})


ELASTIC = {"elasticPolicy": {"minReplicas": 2}}


@pytest.mark.parametrize(
    ("manifest", "ranks"),
    [
        (training("PyTorchJob", "pytorchReplicaSpecs", Master=1, Worker=3), ["master", "worker"]),
        (training("PyTorchJob", "pytorchReplicaSpecs", Master=1), []),
        (training("PyTorchJob", "pytorchReplicaSpecs", more=ELASTIC, Worker=3), []),
        (training("PyTorchJob", "pytorchReplicaSpecs", more=ELASTIC, Worker=2), ["worker"]),
        (training("MPIJob", "mpiReplicaSpecs", Launcher=1, Worker=2), ["launcher", "worker"]),
        (training("TFJob", "tfReplicaSpecs", Worker=2, Evaluator=1), ["worker"]),
        (training("TFJob", "tfReplicaSpecs", Worker=2, PS=1), []),
        (thing("TrainJob", spec={"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": 4}}), ["node"]),
    ],
)
def test_which_pods_are_ranks(imported, manifest, ranks):
    (app,) = imported(manifest, flags=FIVE_MINUTES).apps
    assert sorted(group.name for group in app.pods if group.together) == ranks


def test_an_mpi_job_ends_once_its_last_worker_has_had_room(imported):
    mpi = training("MPIJob", "mpiReplicaSpecs", more={"cleanPodPolicy": "Running"}, Launcher=1, Worker=3)
    before = job("before", pod_metadata={"labels": {"applicationId": "before"}})
    result = simulate(imported(before, mpi, flags=("--nodes", "cpu=4,memory=8Gi", "--duration", "5m")))
    assert result.apps["yunikorn-default-autogen"].finished_ms == about(10 * MINUTE)


def test_two_training_jobs_with_one_app_id_do_not_wait_for_each_other(imported):
    jobs = [training("JAXJob", "jaxReplicaSpecs", name, Worker=2) for name in "ab"]
    assert [app.id for app in imported(*jobs, flags=FIVE_MINUTES).apps] == ["a", "b"]
    assert "In YuniKorn, those with one app id are one app" in imported.said


# Lost pods


def test_a_job_fails_when_a_pod_is_preempted_past_its_backoff_limit(imported):
    files = (CASES / "backoff.yaml", f"{CASES / 'web.yaml'}@1m", "--config", CASES / "backoff-queues.yaml")
    scenario = imported.files(*files, "--nodes", "cpu=4,memory=8Gi", "--duration", "10m")
    batch, web = simulate(scenario).apps.values()
    assert (batch.outcome, batch.preempted, batch.running, web.outcome) == (Outcome.FAILED, 1, 0, Outcome.FINISHED)
    assert trace(scenario) == trace(scenario, PLAIN)


def policy(action, **condition):
    return {"podFailurePolicy": {"rules": [{"action": action, **condition}]}}


@pytest.mark.parametrize(
    ("spec", "limit", "ignores_disruptions"),
    [
        ({}, 6, False),
        ({"backoffLimit": 2}, 2, False),
        ({"backoffLimitPerIndex": 1}, None, False),
        (policy("Ignore", onPodConditions=[{"type": "DisruptionTarget"}]), 6, True),
        (policy("Ignore", onExitCodes={"operator": "In", "values": [137, 143]}), None, False),
        (policy("FailJob", onExitCodes={"operator": "NotIn", "values": [42]}), 0, False),
        (policy("FailJob", onExitCodes={"operator": "In", "values": [42]}), 6, False),
    ],
)
def test_how_many_pods_a_job_may_lose(imported, spec, limit, ignores_disruptions):
    (app,) = imported(job(**spec)).apps
    assert (app.backoff_limit, app.ignores_disruptions) == (limit, ignores_disruptions)


def test_the_pods_that_have_failed_count(imported):
    assert imported(job(backoffLimit=5) | {"status": {"failed": 2}}).apps[0].backoff_limit == 3


def test_jobs_that_share_an_app_have_no_limit(imported):
    scenario = imported(job("a", backoffLimit=0), job("b"))
    assert scenario.apps[0].backoff_limit is None
    assert any("backoffLimit of Jobs that share an app" in caveat.text for caveat in scenario.caveats)


# Ray and Spark


def test_a_ray_cluster_stays_for_its_time_to_live(case):
    result = simulate(case("ray-ttl.yaml", f"{NODE} --duration 5m"))
    (app,), (queue,) = result.apps.values(), result.queues.values()
    assert app.finished_ms == app.runtime.ms == queue.finished_ms == about(5 * MINUTE)
    assert queue.last_end_ms == about(15 * MINUTE)


def test_a_ray_job_without_a_submitter_stays_too(imported):
    spec = {"shutdownAfterJobFinishes": True, "ttlSecondsAfterFinished": 60, "submissionMode": "HTTPMode"}
    scenario = imported(thing("RayJob", spec=spec | {"rayClusterSpec": ray()}), flags=FIVE_MINUTES)
    (app,) = simulate(scenario).apps.values()
    assert app.finished_ms == about(6 * MINUTE)


def ray_job(name="x", **spec):
    spec = {"shutdownAfterJobFinishes": True, "rayClusterSpec": ray()} | spec
    return thing("RayJob", name, spec=spec)


@pytest.mark.parametrize(
    ("spec", "lost_at", "outcome", "end"),
    [
        ({}, 2, Outcome.FAILED, None),
        ({"submissionMode": "SidecarMode"}, 2, Outcome.FAILED, None),
        ({"backoffLimit": 1}, 2, Outcome.FINISHED, 7),
        ({"submissionMode": "HTTPMode"}, 2, Outcome.FINISHED, 7),
        ({"ttlSecondsAfterFinished": 600}, 6, Outcome.FINISHED, 5),
    ],
)
def test_a_ray_job_is_lost_with_its_head(imported, spec, lost_at, outcome, end):
    scenario = imported(ray_job(**spec), flags=("--nodes", "count=2,cpu=16,memory=64Gi", "--duration", "5m"))
    head = next(each for each in Simulation(scenario).run() if each.op is Op.ALLOCATE)
    assert "head" in head.pod
    scenario = evolve(scenario, grace=0, events=(Event(lost_at * MINUTE, RemoveNode(head.node)),))
    (app,) = simulate(scenario).apps.values()
    assert (app.outcome, app.finished_ms, app.running) == (outcome, end and about(end * MINUTE), 0)


def test_a_head_owns_no_pods_of_other_objects_in_its_app(imported):
    scenario = imported(ray_job("x"), ray_job("y"), flags=FIVE_MINUTES)
    (app,) = scenario.apps
    assert all(group.restart and not group.originator for group in app.pods)
    assert any("fails a RayJob that shares its app" in caveat.text for caveat in scenario.caveats)


def test_spark_with_a_local_master_is_one_pod(case):
    result = simulate(case("spark-driver-only.yaml", f"{NODE} --duration 5m"))
    (app,) = result.apps.values()
    assert (app.started, app.finished_ms) == (1, about(5 * MINUTE))
    assert result.queues["root.default"].peak_usage["vcore"] == 4000


def test_spark_that_always_restarts_holds_its_room(case):
    result = simulate(case("spark-restart-always.yaml", f"{NODE} --duration 5m --until 1h"))
    assert result.queues["root.default"].mean_usage["vcore"] == pytest.approx(5000, abs=10)


@pytest.mark.parametrize(
    ("policy", "restarts"),
    [({}, False), ({"type": "OnFailure"}, False), ({"type": "OnFailure", "onFailureRetries": 1}, True)],
)
def test_spark_starts_over_only_with_retries(imported, policy, restarts):
    assert imported(spark(restartPolicy=policy), flags=FIVE_MINUTES).apps[0].restart is restarts


def finish_of_spark(imported, cores, **spec):
    """The driver and each executor take one core. Returns its end, and the most cores that it used."""
    flags = ("--nodes", f"cpu={cores},memory=512Gi", "--duration", "10m")
    result = simulate(imported(spark(batchScheduler=None, **spec), flags=flags))
    return result.apps["x"].finished_ms, result.queues["root.default"].peak_usage["vcore"] // 1000


@pytest.mark.parametrize(("cores", "minutes", "used"), [(20, 10, 11), (9, 12.5, 9), (5, 25.5, 5)])
def test_the_executors_that_run_share_the_work(imported, cores, minutes, used):
    """With fewer than 8 of its 10, the driver first waits for 30 s."""
    assert finish_of_spark(imported, cores, executor={"instances": 10}) == (about(minutes * MINUTE), used)
    assert "rougher than the tasks of an event log" in imported.said


@pytest.mark.parametrize(("cores", "minutes", "used"), [(64, 10, 9), (5, 20, 5)])
def test_dynamic_allocation_grows_to_max_executors(imported, cores, minutes, used):
    dynamic = {"enabled": True, "initialExecutors": 1, "maxExecutors": 8}
    assert finish_of_spark(imported, cores, dynamicAllocation=dynamic) == (about(minutes * MINUTE), used)


def test_without_max_executors_a_job_keeps_its_first_number(imported):
    dynamic = {"enabled": True, "initialExecutors": 3}
    assert finish_of_spark(imported, 64, dynamicAllocation=dynamic) == (about(10 * MINUTE), 4)


# Disruption


def deployment(replicas, **metadata):
    pods = template({"labels": {"app": "web"}, **metadata})
    return thing("Deployment", spec={"replicas": replicas, "template": pods})


def budget(name="b", labels=(("app", "web"),), namespace="default", **spec):
    selector = {"matchLabels": dict(labels)}
    return thing("PodDisruptionBudget", name, {"namespace": namespace}, spec={"selector": selector, **spec})


@pytest.mark.parametrize(("value", "evictable"), [("true", False), ("30m", False), ("false", True), ("0s", True)])
def test_do_not_disrupt(imported, value, evictable):
    scenario = imported(deployment(2, annotations={"karpenter.sh/do-not-disrupt": value}))
    assert scenario.apps[0].pods[0].evictable is evictable


def test_do_not_disrupt_does_nothing_as_a_label(imported):
    assert imported(deployment(2, labels={"karpenter.sh/do-not-disrupt": "true"})).apps[0].pods[0].evictable
    assert "does nothing as a label" in imported.said


@pytest.mark.parametrize(
    ("budgets", "evictable"),
    [
        ([budget(minAvailable=3)], False),
        ([budget(minAvailable=2)], True),
        ([budget(minAvailable="67%")], False),  # 2.01 pods are rounded up.
        ([budget(minAvailable="66%")], True),
        ([budget(maxUnavailable=0)], False),
        ([budget(maxUnavailable="1%")], True),
        ([budget(maxUnavailable=0, labels=())], False),
        ([budget(maxUnavailable=0, labels={"app": "other"})], True),
        ([budget(maxUnavailable=0, namespace="other")], True),
        ([budget("a", minAvailable=1), budget("b", minAvailable=1)], False),
    ],
)
def test_a_budget_that_allows_no_disruption_protects_its_pods(imported, budgets, evictable):
    assert imported(deployment(3), *budgets).apps[0].pods[0].evictable is evictable


def test_max_unavailable_allows_nothing_for_the_pods_of_a_job(imported):
    batch = job(pod_metadata={"labels": {"app": "web"}}, parallelism=3)
    assert not imported(batch, budget(maxUnavailable=2)).apps[0].pods[0].evictable
    assert imported(batch, budget(minAvailable=2)).apps[0].pods[0].evictable
    assert "Budgets that allow some disruption" in imported.said
