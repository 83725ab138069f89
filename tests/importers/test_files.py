"""The ways to hand objects over, and the faults in them."""

import json

import pytest
import yaml

from tests.importers.objects import (
    container,
    job,
    pod,
    spark,
    thing,
    worker,
)
from tests.support.building import config
from yksched import load_scenario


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
        (yaml.safe_dump(thing("Kafka")), "in.yaml:2: kind: ykui does not read Kafka"),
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
        ("metadata: {{ .Values.name }}", "is this a template"),
        ("{{- if .Values.on }}\nkind: Pod", "import the output of helm template"),
        (yaml.safe_dump(spark("SCALA")), "spec.type: 'SCALA' is not one of Scala, Java, Python, R"),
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


def test_a_template_in_a_folder_is_left_out(imported, write):
    write("chart/job.yaml", yaml.safe_dump(job()))
    write("chart/templates/pod.yaml", "kind: Pod\nmetadata: {{ .Values.name }}\n")
    assert imported.files("chart").pod_count == 1
    assert "helm template: chart/templates/pod.yaml" in imported.said


def test_a_scenario_that_could_not_be_opened_is_not_written(imported, write, monkeypatch):
    monkeypatch.setattr("ykui.importers.finishing.MAX_VALUES", 10)
    manifest = write("job.json", json.dumps(job()))
    assert "would be past the limit of 64 MiB or 10 values" in imported.error(manifest)
