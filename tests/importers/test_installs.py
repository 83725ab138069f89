"""Queue configs, the settings beside them, and the release."""

import json

import pytest
import yaml

from tests.importers.objects import NODES, job, pod, starts, thing
from tests.support.building import config

QUEUES = json.dumps(config({"name": "default"}, {"name": "mine"}))


def config_map(name, **data):
    return thing("ConfigMap", name, data=data)


def queue_names(scenario):
    return [queue.name for queue in scenario.config.default.root.children]


def test_helm_values_tell_the_release_and_that_there_is_no_admission_controller(imported, write):
    values = {"image": {"repository": "apache/yunikorn", "tag": "scheduler-1.7.0"}, "embedAdmissionController": False}
    files = write("values.yaml", yaml.safe_dump(values)), write("pod.yaml", yaml.safe_dump(pod()))
    scenario = imported.files(*files, *NODES)
    assert (scenario.rules.release, scenario.apps) == ("1.7", ())
    assert "since the install names version 1.7.0" in imported.said and "YuniKorn's default applies" in imported.said
    assert imported.files(*files, *NODES, "--admission-controller").pod_count == 1


def test_the_two_config_maps_may_be_in_two_files(imported, write):
    bypass = "admissionController.filtering.bypassNamespaces"
    write("a.json", json.dumps(config_map("yunikorn-configs", **{bypass: "^other$"})))
    write("b.yaml", yaml.safe_dump(config_map("yunikorn-defaults", **{bypass: "^default$", "queues.yaml": QUEUES})))
    write("pod.yaml", yaml.safe_dump(pod()))
    scenario = imported.files("a.json", "b.yaml", "pod.yaml")
    assert (queue_names(scenario), scenario.pod_count) == (["default", "mine"], 1)


def test_values_inside_argo_cd_and_terraform(imported, write):
    values = yaml.safe_dump({"yunikornDefaults": {"queues.yaml": QUEUES}})
    source = {"chart": "yunikorn", "targetRevision": "1.8.0", "helm": {"values": values}}
    application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "spec": {"source": source}}
    scenario = imported(application)
    assert (queue_names(scenario), scenario.rules.release) == (["default", "mine"], "1.8")
    terraform = write("main.tf", f'resource "helm_release" "yk" {{\n  values = [<<EOT\n{values}EOT\n  ]\n}}\n')
    assert queue_names(imported.files(terraform)) == ["default", "mine"]


def test_a_config_that_yunikorn_would_not_find_is_warned_of(imported):
    imported(config_map("my-queues", **{"queues.yaml": QUEUES}))
    assert "yunikorn-configs" in imported.said.partition("Warnings")[2]


def test_two_different_configs_are_refused(imported, write):
    files = write("a.yaml", QUEUES).name, write("b.yaml", yaml.safe_dump(config({"name": "other"}))).name
    assert "holds a second queue config, after a.yaml" in imported.error(*files)


@pytest.mark.parametrize(("wish", "pods"), [("true", 1), ("True", 0), (None, 0)])
def test_a_namespace_can_ask_for_yunikorn(wish, pods, imported):
    annotations = {"annotations": wish and {"yunikorn.apache.org/namespace.enableYuniKorn": wish}}
    objects = thing("Namespace", "kube-system", annotations), pod(metadata={"namespace": "kube-system"})
    assert imported(*objects).pod_count == pods


def test_with_unique_app_ids_a_jobs_waves_still_follow_each_other(imported):
    settings = config_map("yunikorn-configs", **{"admissionController.filtering.generateUniqueAppId": "true"})
    scenario = imported(settings, job(parallelism=2, completions=3), flags=(*NODES, "--duration", "10s"))
    assert (sum(app.size for app in scenario.apps), list(starts(scenario).values())) == (3, [0, 0, 10_000])
