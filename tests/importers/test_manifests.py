"""Pods, Kubernetes' own workloads, and how the shim makes apps of them."""

import json

import pytest

from tests.importers.objects import (
    GI,
    NODES,
    YK,
    container,
    happenings,
    job,
    pod,
    ray,
    size,
    spark,
    template,
    thing,
    worker,
)
from yksched import Simulation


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


def test_a_field_that_is_not_read_is_listed_if_it_is_zero_but_not_if_it_is_false(imported, write):
    imported.files(write("in.json", json.dumps(job(activeDeadlineSeconds=0, unheardOf=False))), *NODES)
    assert "spec.activeDeadlineSeconds" in imported.said
    assert "unheardOf" not in imported.said


def test_a_field_that_is_not_read_is_listed(imported):
    manifest = job(activeDeadlineSeconds=60, backoffLimit=2)
    manifest["spec"]["template"]["labels"] = {"queue": "root.a"}
    manifest["spec"]["template"]["spec"] |= {"dnsPolicy": "Default", "nodeAffinity": {"a": "b"}}
    imported({"apiVersion": "v1", "kind": "List", "items": [manifest]})
    unread = [line.split()[2] for line in imported.said.splitlines() if "which ykui does not read: Job x" in line]
    assert unread == ["spec.template.labels,", "spec.template.spec.nodeAffinity,", "spec.activeDeadlineSeconds,"]


@pytest.mark.parametrize(
    ("top", "kind", "name", "is_its_pod"),
    [
        (thing("Deployment", "web", spec={"template": template()}), "ReplicaSet", "web-5d8f", True),
        (thing("Deployment", "web", spec={"template": template()}), "ReplicaSet", "web-api-5d8f", False),
        (thing("RayJob", "fit", spec={"rayClusterSpec": ray()}), "RayCluster", "fit-raycluster-x7k2p", True),
    ],
)
def test_a_missing_owner_is_known_by_its_name(top, kind, name, is_its_pod, imported):
    scenario = imported(top, pod("p", {"ownerReferences": [{"kind": kind, "name": name}]}))
    assert (scenario.pod_count == 1) == is_its_pod


def test_each_pod_has_its_grace_and_only_a_spark_driver_owns_others(imported):
    quick = spark(executor={"terminationGracePeriodSeconds": 5})
    scenario = imported(pod("a", {"labels": {"applicationId": "a"}}, terminationGracePeriodSeconds=0), quick)
    found = {group.name: (group.grace, group.originator) for app in scenario.apps for group in app.pods}
    assert scenario.shim and found == {"a": (0, False), "driver": (30_000, True), "executor": (5000, False)}


def test_under_the_shim_a_pod_takes_one_slot_and_starts_after_three_ticks(imported):
    scenario = imported(job(parallelism=4), flags=("--nodes", "cpu=8,memory=8Gi,pods=3"))
    assert [each.t for each in Simulation(scenario).run() if each.op == "allocate"] == [2500] * 3
