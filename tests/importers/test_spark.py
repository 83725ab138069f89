"""Spark, through both operators and spark-submit."""

import json

import pytest

from tests.importers.objects import (
    GI,
    MI,
    NODES,
    YK,
    container,
    happenings,
    pod,
    size,
    sizes,
    spark,
    template,
    thing,
)
from tests.support.building import config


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
    python = spark("Python", {"memory": "4g", "memoryOverhead": "512m"}, {"memory": "10g"}, sparkConf=conf)
    assert sizes(imported(python).apps[0])["driver"] == (1, size(1000, 4608 * MI))
    assert sizes(imported(python).apps[0])["executor"] == (1, size(1000, 17 * GI))


def test_sparks_placeholders_lack_gpus_and_that_is_said(imported):
    app = imported(
        spark(executor={"gpu": {"name": "nvidia.com/gpu", "quantity": 1}}), flags=("--nodes", "cpu=8,memory=32Gi,gpu=2")
    ).apps[0]
    assert sizes(app)["executor"][1] == sizes(app)["tg-spark-executor"][1] | {"nvidia.com/gpu": 1}
    assert "are smaller than the executor pods" in imported.said


def test_a_spark_gang_runs_to_its_end_in_its_queue(imported, write):
    queues = write("q.yaml", json.dumps(config({"name": "spark"})))
    app = spark(dynamicAllocation={"enabled": True, "minExecutors": 3}, batchSchedulerOptions={"queue": "root.spark"})
    scenario = imported(app, flags=(*NODES, "--duration", "5m", "--config", queues))
    assert len(happenings(scenario, "replace")) == 4 and happenings(scenario, "state")[-1][3] == "Completed"
    assert "Without maxExecutors" in imported.said and "Without maxExecutors" in imported.text


def test_apaches_spark_operator_says_it_all_in_spark_conf(imported):
    conf = {
        "spark.executor.instances": "4",
        "spark.executor.cores": "2",
        "spark.kubernetes.driver.label.queue": "root.q",
    }
    app = imported(thing("SparkApplication", spec={"sparkConf": conf}) | {"apiVersion": "spark.apache.org/v1"}).apps[0]
    assert (app.queue, app.gang, sizes(app)["executor"]) == ("root.q", None, (4, size(2000, 1408 * MI)))


def test_the_webhook_adds_to_the_template(imported):
    own_template = template(tolerations=[{"key": "a", "operator": "Exists"}], nodeSelector={"zone": "1", "disk": "ssd"})
    executor = {
        "template": own_template,
        "tolerations": [{"key": "b", "operator": "Exists"}],
        "nodeSelector": {"zone": "2"},
        "sidecars": [container("2", name="logs")],
    }
    group = imported(spark(executor=executor, batchScheduler=None)).apps[0].pods[1]
    assert [each.key for each in group.constraints.tolerations] == ["a", "b"]
    assert dict(group.constraints.selector) == {"zone": "2", "disk": "ssd"}
    assert group.resources == size(3000, 1408 * MI)  # Spark takes over the template's only container.


def test_an_id_made_from_the_submission_is_not_merged_with_a_given_one(imported):
    annotations = {"annotations": {f"{YK}app-id": "{{APP_ID}}"}}
    scenario = imported(
        spark(driver=annotations, executor=annotations), pod(metadata={"labels": {"applicationId": "x"}})
    )
    assert [(app.id, len(app.pods)) for app in scenario.apps] == [("default-x", 2), ("x", 1)]


def test_unread_fields_and_properties_are_listed(imported):
    conf = {"spark.kubernetes.allocation.batch.size": "2", "spark.kubernetes.container.image": "i", "spark.sql.x": "1"}
    conf["spark.executor.instance"] = "9"
    imported(spark(executor={"hostNetwork": True, "image": "i"}, sparkConf=conf))
    unread = [line.split()[2] for line in imported.said.splitlines() if "which ykui does not read" in line]
    assert unread == [
        "spec.executor.hostNetwork,",
        "spark.executor.instance,",
        "spark.kubernetes.allocation.batch.size,",
    ]


def test_a_standalone_cluster(imported):
    workers = {"statefulSetSpec": {"template": template(containers=[container("4", name="worker")])}}
    spec = {"clusterTolerations": {"instanceConfig": {"initWorkers": 3}}, "workerSpec": workers}
    (app,) = imported(thing("SparkCluster", spec=spec)).apps
    assert sizes(app) == {"master": (1, {"pods": 1}), "worker": (3, {"vcore": 4000, "pods": 1})}


SCRIPT = """#!/bin/sh
# spark-submit --name old local:///old.jar
cd /opt; "$SPARK_HOME"/bin/spark-submit --master k8s://$API --deploy-mode=cluster --verbose \\
    --name 'first job' --executor-memory 10g --num-executors 3 --conf spark.executor.memory=1g \\
    --conf "spark.kubernetes.driver.annotation.yunikorn.apache.org/queue=root.py" \\
    local:///a.py --num-executors 99 > log  # It's Python.
spark-submit -c spark.kubernetes.namespace=b --executor-cores 4 local:///b.jar && echo done
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_command_of_a_script_is_a_job(line_end, imported, write):
    first, second = imported.files(write("run.sh", SCRIPT.replace("\n", line_end)), *NODES).apps
    assert (first.id, first.queue, sizes(first)["executor"]) == ("first job", "root.py", (3, size(1000, 14 * GI)))
    assert (second.tags["namespace"], sizes(second)) == ("b", {"executor": (2, size(4000, 1408 * MI))})
    assert "client mode" in imported.said


def test_a_properties_file(imported, write):
    text = "# Defaults\nspark.executor.instances   5\nspark.executor.memory=2g \nspark.driver.cores: 2\n"
    (app,) = imported.files(write("spark-defaults.conf", text), *NODES).apps
    assert sizes(app) == {"driver": (1, size(2000, 1408 * MI)), "executor": (5, size(1000, 2432 * MI))}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("spark-submit --executor-memory $MEM a.jar", "run.sh:2: spark.executor.memory: '$MEM' is not a size"),
        ("spark-submit --name a\n  --num-executors 9 a.jar", "run.sh:2: the spark-submit command names no program"),
        ("spark-submit --conf a='b a.jar", "run.sh:2: a quote in the spark-submit command is not closed"),
    ],
)
def test_a_fault_in_a_command_is_named(command, words, imported, write):
    assert words in imported.error(write("run.sh", f"set -e\n{command}\n").name)
