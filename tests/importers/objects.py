"""Small Kubernetes objects to import, and ways to look at the result."""

from pathlib import Path

from attrs import evolve

from tests.support import building

CASES = Path(__file__).parent / "cases"
YK = "yunikorn.apache.org/"
MI, GI = 2**20, 2**30
NODES = "--nodes", "count=2,cpu=16,memory=64Gi"
VERSIONS = {
    "Job": "batch/v1",
    "SparkApplication": "sparkoperator.k8s.io/v1beta2",
    "PriorityClass": "scheduling.k8s.io/v1",
}
VERSIONS |= dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1")
VERSIONS |= dict.fromkeys(("RayCluster", "RayJob", "RayService", "RayCronJob"), "ray.io/v1")
VERSIONS |= dict.fromkeys(("PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "PaddleJob", "JAXJob"), "kubeflow.org/v1")
VERSIONS |= dict.fromkeys(("TrainJob", "ClusterTrainingRuntime"), "trainer.kubeflow.org/v1alpha1")
VERSIONS |= {
    "CronJob": "batch/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    "FlinkDeployment": "flink.apache.org/v1beta1",
    "SparkCluster": "spark.apache.org/v1",
    "CronWorkflow": "argoproj.io/v1alpha1",
    "Workflow": "argoproj.io/v1alpha1",
    "WorkflowTemplate": "argoproj.io/v1alpha1",
    "PodDisruptionBudget": "policy/v1",
}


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


def spark(language="Scala", driver=(), executor=(), **more):
    spec = {"type": language, "batchScheduler": "yunikorn", "driver": dict(driver), "executor": dict(executor)}
    return thing("SparkApplication", spec=spec | more)


def ray(least=2):
    workers = {"groupName": "gpu", "replicas": 3, "minReplicas": least, "numOfHosts": 2, "template": template()}
    return {"headGroupSpec": {"template": template(containers=[container("2")])}, "workerGroupSpecs": [workers]}


RAY_LABELS = {"labels": {"ray.io/gang-scheduling-enabled": "false", f"{YK}app-id": "ray", f"{YK}queue": "root.ml"}}


def sizes(app):
    return {group.name: (group.count, group.resources) for group in app.all_groups}


def size(vcore, memory, **more):
    return {"vcore": vcore, "memory": memory, "pods": 1, **more}


def job(name="x", metadata=(), pod_metadata=(), **spec):
    return thing("Job", name, metadata, spec={"template": template(pod_metadata), **spec})


def lives(app):
    """How each group of real pods begins and ends."""
    return {group.name: (group.after, group.delay, group.duration, group.until) for group in app.pods}


def core_alone(scenario):
    """The scenario without Kubernetes and the shim."""
    return evolve(scenario, shim=False)


def happenings(scenario, op, until=None):
    """The decisions of one kind, by the core alone. Their times leave out the seconds that the shim takes."""
    return building.happenings(evolve(core_alone(scenario), until=until or scenario.until), op)


def starts(scenario, until=None):
    """When each pod first runs."""
    return {pod: time for time, _, pod, _ in happenings(scenario, "allocate", until)}
