import json

import pytest
import yaml

from tests.support.building import config, happenings
from yksched import load_scenario

YK = "yunikorn.apache.org/"
MI, GI = 2**20, 2**30
NODES = "--nodes", "count=2,cpu=16,memory=64Gi"
VERSIONS = {
    "Job": "batch/v1",
    "SparkApplication": "sparkoperator.k8s.io/v1beta2",
    "PriorityClass": "scheduling.k8s.io/v1",
}
VERSIONS |= dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1")
VERSIONS |= dict.fromkeys(("RayCluster", "RayJob"), "ray.io/v1")


def thing(kind, name="x", metadata=(), **body):
    return {"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": {"name": name, **dict(metadata)}, **body}


def container(cpu="1", **more):
    return {"name": "main", "resources": {"requests": {"cpu": cpu}}, **more}


def template(metadata=(), **spec):
    return {"metadata": dict(metadata), "spec": {"containers": [container()], **spec}}


def pod(name="x", metadata=(), **spec):
    return thing("Pod", name, metadata, spec=template(**spec)["spec"])


def worker(name="n", labels=(), **spec):
    return thing(
        "Node",
        name,
        {"labels": dict(labels)},
        spec=spec,
        status={"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "9"}},
    )


@pytest.fixture
def imported(ykui, write, tmp_path):
    def run(*objects, flags=NODES):
        result = ykui("import", write("in.yaml", yaml.safe_dump_all(objects)), "-o", "s.yaml", "--force", *flags)
        assert result.code == 0, result.err
        run.said, run.text = result.out, (tmp_path / "s.yaml").read_text()
        return load_scenario(tmp_path / "s.yaml")

    return run


def sizes(app):
    return {group.name: (group.count, group.resources) for group in app.all_groups}


def size(vcore, memory, **more):
    return {"vcore": vcore, "memory": memory, "pods": 1, **more}


@pytest.mark.parametrize(
    ("spec", "vcore"),
    [
        ({"containers": [container("1"), container("0.25")]}, 1250),
        ({"containers": [{"name": "c", "resources": {"limits": {"cpu": 3}}}]}, 3000),
        ({"initContainers": [container("5"), container("2")]}, 5000),
        ({"initContainers": [container("2", restartPolicy="Always")]}, 3000),
        ({"initContainers": [container("2", restartPolicy="Always"), container("4")]}, 6000),
        ({"initContainers": [container("4"), container("2", restartPolicy="Always")]}, 4000),
        ({"resources": {"requests": {"cpu": "7"}}, "overhead": {"cpu": "250m"}}, 7250),
    ],
)
def test_a_pods_request(spec, vcore, imported):
    assert imported(pod(**spec)).apps[0].pods[0].resources == {"vcore": vcore, "pods": 1}


def test_a_limit_range_fills_in_what_is_missing(imported):
    limits = thing("LimitRange", spec={"limits": [{"type": "Container", "default": {"cpu": "9", "memory": "1Gi"}}]})
    assert imported(pod(), limits).apps[0].pods[0].resources == size(1000, GI)


def spark(language="Scala", driver=(), executor=(), **more):
    spec = {"type": language, "batchScheduler": "yunikorn", "driver": dict(driver), "executor": dict(executor)}
    return thing("SparkApplication", spec=spec | more)


def test_spark_sizes(imported):
    small = spark(
        driver={"cores": 2, "coreRequest": "500m", "memory": "512m"}, executor={"memory": "8g", "instances": 3}
    )
    assert sizes(imported(small).apps[0]) == {
        "tg-spark-driver": (1, size(500, 896 * MI)),
        "tg-spark-executor": (3, size(1000, 9011 * MI)),
        "driver": (1, size(500, 896 * MI)),
        "executor": (3, size(1000, 9011 * MI)),
    }
    conf = {
        "spark.executor.pyspark.memory": "1g",
        "spark.memory.offHeap.enabled": "true",
        "spark.memory.offHeap.size": "2g",
    }
    python = spark("Python", {"memory": "4g", "memoryOverhead": "512"}, {"memory": "10g"}, sparkConf=conf)
    assert sizes(imported(python).apps[0])["driver"] == (1, size(1000, 4608 * MI))
    assert sizes(imported(python).apps[0])["executor"] == (2, size(1000, 17 * GI))


def test_sparks_placeholders_lack_gpus_and_that_is_said(imported):
    app = imported(
        spark(executor={"gpu": {"name": "nvidia.com/gpu", "quantity": 1}}), flags=("--nodes", "cpu=8,memory=32Gi,gpu=2")
    ).apps[0]
    assert sizes(app)["executor"][1] == sizes(app)["tg-spark-executor"][1] | {"nvidia.com/gpu": 1}
    assert "are smaller than the executor pods" in imported.said


def test_a_spark_gang_runs_to_its_end_in_its_queue(imported, write):
    queues = write("q.yaml", json.dumps(config({"name": "spark"})))
    job = spark(dynamicAllocation={"enabled": True, "minExecutors": 3}, batchSchedulerOptions={"queue": "root.spark"})
    scenario = imported(job, flags=(*NODES, "--duration", "5m", "--config", queues))
    assert len(happenings(scenario, "replace")) == 4 and happenings(scenario, "state")[-1][3] == "Completed"
    assert "Autoscaling" in imported.said and "Autoscaling" in imported.text


def test_apaches_spark_operator_says_it_all_in_spark_conf(imported):
    conf = {
        "spark.executor.instances": "4",
        "spark.executor.cores": "2",
        "spark.kubernetes.driver.label.queue": "root.q",
    }
    app = imported(thing("SparkApplication", spec={"sparkConf": conf}) | {"apiVersion": "spark.apache.org/v1"}).apps[0]
    assert (app.queue, app.gang, sizes(app)["executor"]) == ("root.q", None, (4, size(2000, 1408 * MI)))


def ray(least=2):
    workers = {"groupName": "gpu", "replicas": 3, "minReplicas": least, "numOfHosts": 2, "template": template()}
    return {"headGroupSpec": {"template": template(containers=[container("2")])}, "workerGroupSpecs": [workers]}


RAY_LABELS = {"labels": {"ray.io/gang-scheduling-enabled": "false", f"{YK}app-id": "ray", f"{YK}queue": "root.ml"}}


def test_ray_sizes(imported):
    job = thing("RayJob", "x", RAY_LABELS, spec={"rayClusterSpec": ray(), "shutdownAfterJobFinishes": True})
    scenario = imported(job, flags=(*NODES, "--duration", "1m"))
    app = scenario.apps[0]
    counts = {name: count for name, (count, _) in sizes(app).items()}
    assert counts == {
        "tg-headgroup": 1,
        "tg-gpu": 4,
        "tg-submittergroup": 1,
        "headgroup": 1,
        "gpu": 6,
        "submittergroup": 1,
    }
    assert (app.id, app.queue, sizes(app)["submittergroup"][1]) == ("ray", "root.ml", size(500, 200 * MI))
    assert happenings(scenario, "state")[-1][3] == "Completed"


def test_no_minimum_of_workers_voids_rays_gang(imported):
    assert imported(thing("RayCluster", "x", RAY_LABELS, spec=ray(0))).apps[0].gang is None
    assert "minReplicas: 0" in imported.said


def test_identity_and_gang_come_from_the_first_pod(imported):
    annotations = {
        f"{YK}app-id": "by-annotation",
        f"{YK}queue": "root.wanted",
        f"{YK}user.info": '{"user": "ann", "groups": ["dev"]}',
        f"{YK}task-group-name": "g",
        f"{YK}task-groups": '[{"Name": "g", "minmember": 2, "minResource": {"cpu": "1"}, "nodeSelector": {"a": "b"}}]',
        f"{YK}schedulingPolicyParameters": "placeholderTimeoutInSeconds=30 gangSchedulingStyle=Hard",
    }
    app = imported(
        pod(metadata={"annotations": annotations, "labels": {"applicationId": "by-label", "queue": "root.old"}})
    ).apps[0]
    assert (app.id, app.queue, app.user, app.groups) == ("by-annotation", "root.wanted", "ann", ("dev",))
    assert (app.gang.hard, app.gang.timeout, app.gang.total, app.pods[0].task_group) == (
        True,
        30_000,
        {"vcore": 2000, "pods": 2},
        "g",
    )
    annotations[f"{YK}task-groups"] = '[{"name": "g", "minMember": 0, "minResource": {"cpu": "1"}}]'
    assert imported(pod(metadata={"annotations": annotations})).apps[0].gang is None
    assert "goes on without one" in imported.said


def test_unnamed_pods_of_a_namespace_are_one_app_under_its_quota(imported):
    namespace = thing("Namespace", "dev", {"annotations": {f"{YK}namespace.quota": '{"cpu": "2"}'}})
    sets = [
        thing(kind, "web", {"namespace": "dev"}, spec={"replicas": 2, "template": template()})
        for kind in ("Deployment", "StatefulSet")
    ]
    scenario = imported(namespace, *sets)
    assert ([app.id for app in scenario.apps], scenario.pod_count) == (["yunikorn-dev-autogen"], 4)
    assert len(happenings(scenario, "allocate")) == 2


def test_priority_classes(imported):
    usual = thing("PriorityClass", "usual", value=5, globalDefault=True)
    calm = thing(
        "PriorityClass", "calm", {"annotations": {f"{YK}allow-preemption": "false"}}, value=9, preemptionPolicy="Never"
    )
    groups = imported(pod("a"), pod("b", priorityClassName="calm"), usual, calm).apps[0].pods
    assert [(each.priority, each.preemptible, each.may_preempt) for each in groups] == [
        (9, False, False),
        (5, True, True),
    ]


def test_a_daemon_set_has_a_pod_for_each_eligible_node_or_occupies_it(imported):
    nodes = worker("a"), worker("b", taints=[{"key": "gpu", "effect": "NoSchedule"}]), worker("c", unschedulable=True)
    ours, theirs = (
        thing("DaemonSet", "d", {"namespace": each}, spec={"template": template()}) for each in ("logs", "kube-system")
    )
    scenario = imported(ours, theirs, *nodes, flags=())
    assert [node for _, _, _, node in happenings(scenario, "allocate")] == ["a", "c"]
    assert {group.name: group.occupied.get("vcore") for group in scenario.nodes} == {"a": 1000, "b": None, "c": 1000}


def test_live_pods_are_not_counted_again_through_their_owners(imported):
    def owned(kind, name):
        return {"ownerReferences": [{"kind": kind, "name": name}], "creationTimestamp": "2026-01-01T00:00:00Z"}

    spec = {"replicas": 5, "template": template()}
    owners = thing("Deployment", "web", spec=spec), thing("ReplicaSet", "web-1", owned("Deployment", "web"), spec=spec)
    assert imported(*owners).pod_count == 5
    ours = pod("web-1-a", owned("ReplicaSet", "web-1"), nodeName="n", schedulerName="yunikorn")
    foreign = pod("dns", owned("Node", "n"), nodeName="n", schedulerName="default-scheduler")
    scenario = imported(*owners, ours, foreign, pod("done") | {"status": {"phase": "Succeeded"}}, worker(), flags=())
    assert happenings(scenario, "allocate") == [(0, "allocate", "web-1-a", "n")]
    assert scenario.nodes[0].occupied == {"vcore": 1000, "pods": 1}


def test_a_live_gang_has_its_placeholders_where_they_are_and_holds_its_pods_back(imported):
    def live(name, annotations=(), **spec):
        annotations = {f"{YK}task-group-name": "g", **dict(annotations)}
        return pod(
            name,
            {"annotations": annotations, "creationTimestamp": "2026-01-01T00:00:00Z"},
            schedulerName="yunikorn",
            **spec,
        )

    mark = {f"internal.{YK}placeholder": "true"}
    scenario = imported(live("real"), live("tg-a", mark, nodeName="n"), live("tg-b", mark), worker(), flags=())
    assert [name for _, _, name, _ in happenings(scenario, "allocate")] == ["tg-a", "tg-b", "real"]


def test_a_job_runs_all_its_completions(imported):
    scenario = imported(
        thing("Job", spec={"parallelism": 2, "completions": 5, "template": template()}),
        flags=(*NODES, "--duration", "10s"),
    )
    assert [time for time, *_ in happenings(scenario, "allocate")] == [0, 0, 10_000, 10_000, 20_000]


def test_affinity_and_tolerations_are_kept_and_what_is_not_modelled_is_said(imported):
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    term = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["007"]}]}
    apart = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}]
    spec = template(
        {"labels": {"app": "web"}},
        affinity={"nodeAffinity": {required: {"nodeSelectorTerms": [term]}}, "podAntiAffinity": {required: apart}},
        tolerations=[{"key": "spot", "value": "yes"}],
        topologySpreadConstraints=[{"maxSkew": 1}],
        volumes=[{"persistentVolumeClaim": {"claimName": "c"}}],
    )
    flags = *NODES, "--nodes", "name=spot,count=2,cpu=4,memory=8Gi,label=zone=007,taint=spot=yes:NoSchedule"
    scenario = imported(thing("Deployment", spec={"replicas": 3, "template": spec}), thing("Service"), flags=flags)
    assert [node for *_, node in happenings(scenario, "allocate")] == ["spot-0", "spot-1"]
    assert all(words in imported.said and words in imported.text for words in ("Topology spread", "Volumes", "Service"))


def test_a_pod_that_matches_no_node_is_named(imported):
    imported(pod("gpu-job", nodeSelector={"gpu": "true"}))
    assert "gpu-job fits no node: none has the labels gpu=true" in imported.said


def test_without_the_admission_controller_only_named_pods_are_yunikorns(imported):
    assert (
        imported(pod("a"), pod("b", schedulerName="yunikorn"), flags=(*NODES, "--no-admission-controller")).pod_count
        == 1
    )


def test_nothing_of_a_pods_environment_or_arguments_is_copied(imported):
    imported(
        pod(containers=[container(env=[{"name": "KEY", "value": "hunter2"}], args=["hunter2"])]),
        spark(arguments=["hunter2"]) | {"metadata": {"name": "s"}},
    )
    assert "hunter2" not in imported.text + imported.said


def test_a_config_map_is_found_in_joined_json(ykui, tmp_path):
    queues = thing("ConfigMap", data={"queues.yaml": json.dumps(config({"name": "default"}))})
    assert (
        ykui("import", "-", "-o", "s.yaml", stdin="".join(map(json.dumps, (thing("Service"), queues, pod())))).code == 0
    )
    assert "root.default" in ykui("run", "s.yaml").out


def test_every_way_to_hand_objects_over_gives_the_same_scenario(imported, ykui, write, tmp_path):
    expected = imported(worker(), pod(), flags=()).apps
    bare = {key: value for key, value in pod().items() if key not in ("kind", "apiVersion")}
    write("folder/deep/node.yml", yaml.safe_dump(worker()))
    write("folder/pods.json", json.dumps({"apiVersion": "v1", "kind": "PodList", "items": [bare]}).encode("utf-16"))
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": [worker(), pod()]})
    for source, stdin in (("folder", ""), ("-", listed), ("-", f"{json.dumps(worker())}\n{json.dumps(pod())}")):
        assert ykui("import", source, "-o", "s.yaml", "--force", stdin=stdin).code == 0
        scenario = load_scenario(tmp_path / "s.yaml")
        assert (scenario.apps, len(scenario.nodes)) == (expected, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (yaml.safe_dump(thing("TFJob")), "in.yaml:2: kind: ykui does not read TFJob"),
        (yaml.safe_dump(thing("Deploymnet")), "did you mean 'Deployment'?"),
        (
            yaml.safe_dump(pod()).replace("resources", "resouces"),
            "in.yaml:8: spec.containers[0].resouces: unknown key 'resouces'",
        ),
        (
            yaml.safe_dump(pod(containers=[container("2 cores")])),
            "in.yaml:10: spec.containers[0].resources.requests.cpu",
        ),
        (yaml.safe_dump_all([pod(), pod(priority=1)]), "another, different Pod x"),
        (yaml.safe_dump(thing("Deployment", spec={"replicas": 3_000_000})), "limit of 2,000,000"),
        (yaml.safe_dump(pod()) + "kind: Pod\n", "given twice"),
        ("metadata: {{ .Values.name }}", "is this a template"),
        ("", "is empty"),
        ("just words", "has no 'kind'"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_fault_is_named(text, words, ykui, write):
    result = ykui("import", write("in.yaml", text), "-o", "s.yaml")
    assert result.code == 2 and words in result.err


@pytest.mark.parametrize(
    "flag", ["cpu=4", "cpu=4,memory=32", "cpu=4,memory=1Gi,cuont=2", "cpu=4,memory=1Gi,taint=x", "4"]
)
def test_a_bad_nodes_flag_is_refused(flag, ykui):
    result = ykui("import", "-", "-o", "s.yaml", "--nodes", flag)
    assert result.code == 2 and "--nodes" in result.err
