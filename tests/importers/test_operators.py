"""Flink, Kubeflow, JobSet and Argo."""

import json

import pytest
import yaml

from tests.importers.objects import (
    GI,
    NODES,
    container,
    happenings,
    job,
    lives,
    size,
    sizes,
    spark,
    starts,
    template,
    thing,
)

TIMED = (*NODES, "--duration", "1m")
FOR_A_MINUTE = (None, 0, 60_000, None)


def role(replicas):
    return {"replicas": replicas, "template": template()}


def counts(app):
    return {group.name: group.count for group in app.pods}


def test_flink_merges_its_templates_and_counts_task_managers_by_slots(imported):
    spec = {
        "flinkConfiguration": {"taskmanager": {"numberOfTaskSlots": 4}, "kubernetes.jobmanager.labels": "queue:root.f"},
        "podTemplate": template(containers=[{"name": "flink-main-container"}, container("500m", name="logs")]),
        "jobManager": {"resources": {"requests": {"cpu": "2", "memory": "1024m"}}},
        "taskManager": {"resource": {"memory": "2G"}, "podTemplate": {"spec": {"nodeSelector": {"pool": "a"}}}},
        "job": {"parallelism": 9},
    }
    (app,) = imported(thing("FlinkDeployment", spec=spec)).apps
    assert sizes(app) == {"jobmanager": (1, size(2500, GI)), "taskmanager": (3, size(4500, 2 * GI))}
    assert (app.queue, [group.constraints.selector for group in app.pods]) == ("root.f", [(), (("pool", "a"),)])


def test_a_pytorch_job(imported):
    spec = {"pytorchReplicaSpecs": {"Master": role(1), "Worker": role(3)}}
    (app,) = imported(thing("PyTorchJob", spec=spec), flags=TIMED).apps
    assert (counts(app), lives(app)) == ({"master": 1, "worker": 3}, {"master": FOR_A_MINUTE, "worker": FOR_A_MINUTE})


@pytest.mark.parametrize(
    ("kind", "key", "roles", "expected"),
    [
        ("XGBoostJob", "xgbReplicaSpecs", {"Master": role(1), "Worker": role(2)}, {"master": 1, "worker": 2}),
        ("PaddleJob", "paddleReplicaSpecs", {"Master": role(2), "Worker": role(None)}, {"master": 2, "worker": 1}),
        ("JAXJob", "jaxReplicaSpecs", {"Worker": role(4)}, {"worker": 4}),
    ],
)
def test_the_other_training_jobs(kind, key, roles, expected, imported):
    (app,) = imported(thing(kind, spec={key: roles}), flags=TIMED).apps
    assert (counts(app), lives(app)) == (expected, dict.fromkeys(expected, FOR_A_MINUTE))


def test_a_jax_job_has_no_master(imported, write):
    made = thing("JAXJob", spec={"jaxReplicaSpecs": {"Master": role(1)}})
    assert "unknown role 'Master'; a JAXJob has worker" in imported.error(write("in.yaml", yaml.safe_dump(made)))


@pytest.mark.parametrize(("policy", "until"), [({}, None), ({"cleanPodPolicy": "Running"}, "worker")])
def test_parameter_servers_end_only_if_they_are_cleaned_up(policy, until, imported):
    spec = {"tfReplicaSpecs": {"PS": role(2), "Worker": role(4)}, "runPolicy": policy}
    (app,) = imported(thing("TFJob", spec=spec), flags=TIMED).apps
    assert lives(app) == {"ps": (None, 0, None, until), "worker": FOR_A_MINUTE}


def test_mpi_workers_last_as_long_as_their_launcher(imported):
    spec = {
        "mpiReplicaSpecs": {"Launcher": role(1), "Worker": role(2)},
        "runPolicy": {"cleanPodPolicy": "All"},
        "launcherCreationPolicy": "WaitForWorkersReady",
    }
    scenario = imported(thing("MPIJob", spec=spec), flags=TIMED)
    assert lives(scenario.apps[0]) == {"launcher": ("worker", 0, 60_000, None), "worker": (None, 0, None, "launcher")}
    assert happenings(scenario, "state")[-1][3] == "Completed"


def replicated(name, replicas=1, parallelism=1, labels=(), **more):
    spec = {"parallelism": parallelism, "template": template(containers=[container(name="node")])}
    return {
        "name": name,
        "replicas": replicas,
        "template": {"metadata": {"labels": dict(labels)}, "spec": spec},
        **more,
    }


def test_the_jobs_of_a_job_set_wait_for_each_other(imported):
    jobs = [replicated("load"), replicated("fit", 2, 3, dependsOn=[{"name": "load", "status": "Complete"}])]
    scenario = imported(thing("JobSet", spec={"replicatedJobs": jobs}), flags=TIMED)
    assert list(starts(scenario).values()) == [0] + [60_000] * 6


def test_a_train_job_takes_its_pods_from_its_runtime(imported):
    jobs = [
        replicated("node"),
        replicated("launcher", labels={"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}),
    ]
    runtime = {"mlPolicy": {"mpi": {"runLauncherAsNode": True}}, "template": {"spec": {"replicatedJobs": jobs}}}
    spec = {
        "runtimeRef": {"name": "mpi"},
        "trainer": {"numNodes": 4, "resourcesPerNode": {"limits": {"cpu": 2, "memory": "1Gi"}}},
        "podTemplateOverrides": [{"targetJobs": [{"name": "node"}], "metadata": {"labels": {"queue": "root.ml"}}}],
    }
    (app,) = imported(thing("ClusterTrainingRuntime", "mpi", spec=runtime), thing("TrainJob", spec=spec)).apps
    assert (app.queue, sizes(app)) == ("root.ml", {"node": (3, size(2000, GI)), "launcher": (1, size(2000, GI))})

    assert sizes(imported(thing("TrainJob", spec=spec)).apps[0]) == {"node": (4, size(2000, GI))}
    assert "whose runtime is not given" in imported.said


def test_each_step_of_a_workflow_creates_its_manifest(imported):
    manifest = yaml.safe_dump(spark(executor={"instances": "COUNT"}, image="{{steps.build.outputs.result}}"))
    manifest = manifest.replace("COUNT", "{{ inputs.parameters.count }}")
    larger = {"parameters": [{"name": "count", "value": "{{workflow.parameters.large}}"}]}
    templates = [
        {"name": "all", "steps": [[{"template": "one"}], [{"template": "one", "arguments": larger}]]},
        {
            "name": "one",
            "inputs": {"parameters": [{"name": "count", "value": "2"}]},
            "resource": {"action": "create", "manifest": manifest},
        },
    ]
    spec = {"arguments": {"parameters": [{"name": "large", "value": 7}]}, "templates": templates}
    apps = imported(thing("Workflow", "w", {"namespace": "etl"}, spec=spec)).apps
    assert [(app.tags["namespace"], counts(app)["executor"]) for app in apps] == [("etl", 2), ("etl", 7)]
    assert "steps.build.outputs.result" in imported.said and apps[1].after == (apps[0].id,)


@pytest.mark.parametrize(
    "finished",
    [
        thing("TFJob", spec={"tfReplicaSpecs": {}}, status={"conditions": [{"type": "Succeeded", "status": "True"}]}),
        thing("JobSet", spec={"suspend": True}),
        thing("TrainJob", spec={"suspend": True}),
        thing("FlinkDeployment", spec={"job": {"state": "suspended"}}),
        thing("RayJob", spec={}, status={"jobDeploymentStatus": "Complete"}),
        job() | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}},
    ],
    ids=lambda each: each["kind"],
)
def test_work_that_is_suspended_or_over_is_left_out(finished, imported, write):
    assert imported.files(write("in.json", json.dumps(finished))).apps == ()
    assert "suspended or over" in imported.said
