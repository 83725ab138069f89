"""Small inputs that are easy to misread. Each right value comes from the source of the program that reads it."""

import pytest

from tests.importers.objects import (
    GI,
    MI,
    YK,
    container,
    happenings,
    pod,
    size,
    sizes,
    spark,
    starts,
    template,
    thing,
)
from yksched import Simulation

SMALL_CLUSTER = "--nodes count=2,cpu=8,memory=32Gi --duration 5m"
QUEUES = "partitions: [{name: default, queues: [{name: root, queues: [{name: a}]}]}]"
LARGE_NODE = "--nodes cpu=32,memory=64Gi,gpu=4"


def queues(scenario):
    """The queue in which each app is placed."""
    return {each.subject: each.queue for each in Simulation(scenario).run() if each.queue}


def test_a_deployment_is_not_counted_beside_its_pods(case):
    assert case("deployment-and-its-pods.yaml").pod_count == 2


def test_a_pod_on_a_cordoned_node_does_not_show_that_others_tolerate_the_cordon(case):
    assert starts(case("dump-cordoned-1.8.yaml")) == {"web-1": 0}


def test_a_gangs_timer_does_not_start_when_its_placeholders_are_created(case, imported):
    gang = case("dump-gang-timer.yaml").apps[0].gang
    assert (gang.hard, gang.timeout) == (True, 15 * 60_000)
    assert "whole timeout left" in imported.said


def test_a_repeated_key_is_no_error(case, imported):
    (app,) = case("duplicate-key.yaml", SMALL_CLUSTER).apps
    assert [group.count for group in app.pods] == [1, 2]
    assert "the last value counts, as for kubectl: spark.sql.shuffle.partitions at" in imported.said


def test_a_patch_in_a_folder_is_left_out(case, imported):
    assert len(case("folder-with-list", SMALL_CLUSTER).apps) == 1
    assert "move-patch.yaml" in imported.said


def test_helms_preamble_is_passed_over(case):
    assert case("helm-output.yaml", LARGE_NODE).pod_count == 2


def test_vcore_in_a_namespaces_quota_is_thousandths(case, imported):
    assert starts(case("namespace-quota-vcore.yaml", LARGE_NODE)) == {}
    assert "vcore counts thousandths" in imported.said


def test_work_that_is_suspended_or_over_has_no_pods(case):
    assert list(starts(case("not-running-work.yaml", LARGE_NODE))) == ["yunikorn-c-autogen/headgroup-0"]


def test_placeholders_have_the_first_pods_preemption_policy(case):
    scenario = case("placeholder-never-preempts.yaml", "--nodes cpu=4,memory=8Gi")
    assert len(starts(scenario, until=120_000)) == 4
    assert happenings(scenario, "preempt", until=120_000) == []


def test_a_pods_own_limits_become_its_requests(case):
    assert case("pod-level-limits.yaml", LARGE_NODE).apps[0].pods[0].resources == size(4000, 8 * GI)


def test_a_refused_resize_does_not_count(case):
    assert case("pod-resize-infeasible.yaml", LARGE_NODE).apps[0].pods[0].resources["vcore"] == 1000


def test_rays_autoscaler_makes_the_head_larger_than_its_placeholder(case):
    scenario = case("ray-autoscaler-sidecar.yaml", "--nodes count=2,cpu=2,memory=8Gi")
    found = sizes(scenario.apps[0])
    assert (found["headgroup"], found["tg-headgroup"]) == ((1, size(2500, 4608 * MI)), (1, size(2000, 4 * GI)))
    assert "serve/headgroup-0" not in starts(scenario)


def test_rays_placeholders_are_those_that_kuberay_makes(case):
    assert sizes(case("ray-placeholders.yaml", LARGE_NODE).apps[0]) == {
        "tg-headgroup": (1, size(1000, GI)),
        "tg-w": (2, size(1000, GI)),
        "tg-submittergroup": (1, size(500, 200 * MI)),
        "headgroup": (1, size(1500, 1224 * MI)),
        "w": (2, size(2000, GI)),
    }


def test_a_deployments_pods_do_not_end(case):
    assert list(starts(case("service-pods.yaml", "--duration 5m"), until=600_000)) == [
        "web-5d8f-aaaaa",
        "web-5d8f-bbbbb",
    ]


def test_apaches_spark_template_gives_the_queue_and_the_gang(case):
    (app,) = case("spark-apache-template-gang.yaml", LARGE_NODE).apps
    assert (app.queue, app.gang.hard, app.gang.members) == ("root.ml", True, 3)


def test_kubeflows_default_is_one_executor(case):
    assert sizes(case("spark-default-executors.yaml", LARGE_NODE).apps[0])["executor"][0] == 1


def test_sparks_placeholders_do_not_see_spark_conf(case, imported):
    assert sizes(case("spark-placeholder-from-sparkconf.yaml", LARGE_NODE).apps[0]) == {
        "tg-spark-driver": (1, size(1000, 384 * MI)),
        "tg-spark-executor": (2, size(1000, 384 * MI)),
        "driver": (1, size(1000, 2432 * MI)),
        "executor": (6, size(4000, 9011 * MI)),
    }
    assert "are smaller than the executor pods" in imported.said


def test_sparks_placeholders_do_not_see_the_templates_tolerations(case):
    nodes = "--nodes cpu=16,memory=64Gi,taint=pool=spark:NoSchedule --duration 1m"
    assert starts(case("spark-placeholder-tolerations.yaml", nodes)) == {}


def test_spark_builds_on_its_template(case):
    (app,) = case("spark-pod-template.yaml", LARGE_NODE).apps
    assert app.queue == "root.ml"
    assert sizes(app)["executor"] == (2, size(3000, 1408 * MI + 4 * GI) | {"nvidia.com/gpu": 1})


def test_spark_jobs_of_one_name_are_two_apps(case):
    scenario = case("spark-same-name-two-namespaces.yaml", LARGE_NODE)
    assert queues(scenario) == {"nightly": "root.red", "blue-nightly": "root.blue"}


def test_small_keys_of_spark(case, imported):
    two_queues, in_r = case("spark-small-keys.yaml", LARGE_NODE).apps
    assert two_queues.queue == "root.mine"
    assert sizes(in_r)["driver"] == (1, size(1000, 5734 * MI))
    assert "fails to submit, as it cannot read the size 4Gi" in imported.said


def test_a_spark_submit_command(case):
    (app,) = case("spark-submit.sh", SMALL_CLUSTER).apps
    assert (app.id, app.queue) == ("tiles", "root.maps")
    assert sizes(app) == {"driver": (1, size(1000, 1408 * MI)), "executor": (4, size(2000, 4505 * MI))}


def test_a_spark_template_with_only_labels(case):
    assert queues(case("spark-template.yaml", SMALL_CLUSTER)) == {"invoices": "root.billing"}


def test_task_groups_are_read_as_go_reads_them(case):
    scenario = case("task-groups-go-json.yaml", "--nodes cpu=8,memory=8Gi")
    assert scenario.apps[0].gang is None
    assert [name for name in starts(scenario, until=60_000) if name.startswith("apart")] == ["apart/tg-g-0"]


def test_unique_app_ids_get_the_pods_uid(case):
    apps = case("unique-app-ids.yaml", LARGE_NODE).apps
    assert [(app.id, app.user, app.queue) for app in apps] == [("lab-u1", "ann", "root.a"), ("lab-u2", "bob", "root.b")]


def test_a_flink_deployment(case):
    (app,) = case("unread-operator.yaml", SMALL_CLUSTER).apps
    assert app.queue == "root.streams"
    assert sizes(app) == {"jobmanager": (1, size(1000, 2 * GI)), "taskmanager": (3, size(2000, 4 * GI))}
    assert [group.duration for group in app.pods] == [None, None]


def test_a_scheduled_spark_application(case):
    (app,) = case("unread-wrapper.yaml", SMALL_CLUSTER).apps
    found = sizes(app)
    assert app.queue == "root.audit"
    assert (found["driver"], found["executor"]) == ((1, size(1000, 1408 * MI)), (3, size(2000, 2432 * MI)))


def test_the_username_label_counts_only_without_the_admission_controller(case, imported):
    assert case("username-label.yaml", LARGE_NODE).apps[0].user == "nobody"
    labelled = pod(metadata={"labels": {f"{YK}username": "ann"}}, schedulerName="yunikorn")
    assert imported(labelled, flags=["--no-admission-controller"]).apps[0].user == "ann"


def test_yaml_is_read_as_kubectl_reads_it(case):
    (group,) = case("yaml-kubernetes-scalars.yaml", LARGE_NODE).apps[0].pods
    assert (group.count, group.resources["vcore"]) == (8, 2000)


def test_a_bypassed_namespace_is_not_yunikorns(case):
    assert case("install-settings.yaml", SMALL_CLUSTER).apps == ()


def test_the_settings_beside_the_queues_count(case):
    (app,) = case("settings-ignored.yaml", LARGE_NODE).apps
    assert (app.ids(), app.gang) == (["lab-trio-0", "lab-trio-1", "lab-trio-2"], None)
    assert [group.count for group in app.pods] == [1]


def test_a_request_for_a_queue_that_the_rules_ignore_is_warned_of(case, imported):
    assert queues(case("queue-request-ignored.yaml", SMALL_CLUSTER)) == {"mix": "root.studio"}
    warnings = imported.said.partition("Warnings")[2]
    assert "root.small" in warnings and "root.studio" in warnings


def test_python_executors_in_client_mode_are_sized_as_for_java(case):
    (app,) = case("client-python.sh", SMALL_CLUSTER).apps
    assert sizes(app) == {"executor": (2, size(1000, 9011 * MI))}


def test_allow_preemption_as_a_label_gets_a_warning_and_does_nothing(case, imported):
    (app,) = case("preemption-label.sh", SMALL_CLUSTER).apps
    assert all(group.preemptible for group in app.pods)
    assert "allow-preemption does nothing as a label" in imported.said.partition("Warnings")[2]


def test_each_replica_of_a_leader_worker_set_has_its_size(case):
    scenario = case("leader-worker-set.yaml", SMALL_CLUSTER)
    each = size(2000, 4 * GI)
    assert sizes(scenario.apps[0]) == {"serve-leader": (2, each), "serve-worker": (4, each)}
    assert len(starts(scenario)) == 6


def test_with_leader_ready_only_the_workers_of_a_started_leader_come(imported):
    group = {"size": 3, "leaderTemplate": template(containers=[container("5")]), "workerTemplate": template()}
    spec = {"replicas": 2, "startupPolicy": "LeaderReady", "leaderWorkerTemplate": group}
    scenario = imported(thing("LeaderWorkerSet", spec=spec), flags=("--nodes", "cpu=9,memory=8Gi"))
    assert [name.partition("/")[2] for name in starts(scenario)] == ["x-0-leader-0", "x-0-worker-0", "x-0-worker-1"]


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({"limits": {"cpu": "4", "memory": "8Gi"}}, size(4000, 8 * GI)),
        ({"limits": {"memory": "8Gi"}}, size(100, 8 * GI)),
        ({"requests": {"cpu": "2"}}, size(2000, GI)),
    ],
)
def test_a_pods_own_limits_come_before_a_limit_range(resources, expected, imported):
    defaults = {"type": "Container", "defaultRequest": {"cpu": "100m", "memory": "1Gi"}}
    limit_range = thing("LimitRange", spec={"limits": [defaults]})
    (app,) = imported(limit_range, pod(resources=resources, containers=[{"name": "c"}])).apps
    assert app.pods[0].resources == expected


def test_the_spark_operators_gangs_need_its_batch_scheduler(imported):
    assert "controller.batchScheduler.enable" in imported(spark()).caveats[0].text


@pytest.mark.parametrize(
    ("values", "key", "is_used"),
    [
        ("yunikornDefaults: {queues: [{name: root, queues: [{name: a}]}]}", "yunikornDefaults.queues", False),
        ("yunikornDefaults: {queues: '- name: root'}", "yunikornDefaults.queues", False),
        (f"yunikornDefaults: {{queues: {{{QUEUES}}}}}", "yunikornDefaults.queues", True),
        (f"yunikornDefaults: {{queues: '{QUEUES}'}}", "yunikornDefaults.queues", True),
        (f"yunikornDefaults: {{queues: {{yaml: '{QUEUES}'}}}}", "yunikornDefaults.queues.yaml", True),
        ("{embedAdmissionController: true, core: {queues: [{name: root}]}}", "core.queues", False),
    ],
)
def test_queues_under_a_key_that_the_chart_never_reads_are_named_once(values, key, is_used, imported, write):
    scenario = imported.files(write("values.yaml", values))
    said = " ".join(imported.said.split())
    assert said.count("ignores queues") == 1 and f"under {key};" in said
    assert bool(scenario.config.partitions[0].root.children) == is_used
