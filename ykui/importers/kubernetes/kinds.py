"""The kinds of object that are read. A new kind needs a reader, and one line here.

A reader is named by its module and function, and is loaded only when the input has an object of its kind.
A `Manifest` is one Kubernetes object. The `Cluster` holds what the manifests tell of the cluster, such as namespaces.
`Pods` is a group of like pods of one object, with their labels and annotations.
"""

from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

Kind = tuple[str, str]  # The API group and the name of the kind. Kubernetes' core group is "".

SPARK_SUBMIT = "spark-submit"  # A command or a properties file is read as an object of this kind.

# These describe the cluster. They are read first, and their readers change the Cluster.
CLUSTER_KINDS: Mapping[Kind, str] = {
    ("", "Node"): "cluster:add_node",
    ("", "Namespace"): "cluster:add_namespace",
    ("", "LimitRange"): "cluster:add_limit_range",
    ("scheduling.k8s.io", "PriorityClass"): "cluster:add_priority_class",
    ("trainer.kubeflow.org", "TrainingRuntime"): "workloads.training:add_runtime",
    ("trainer.kubeflow.org", "ClusterTrainingRuntime"): "workloads.training:add_runtime",
}

# These make other objects. Their readers give a Manifest for each.
WRAPPER_KINDS: Mapping[Kind, str] = {
    ("batch", "CronJob"): "workloads.schedules:read_cron_job",
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): "workloads.schedules:read_scheduled_spark",
    ("ray.io", "RayCronJob"): "workloads.schedules:read_ray_cron_job",
    ("argoproj.io", "Workflow"): "workloads.argo:read_workflow",
    ("argoproj.io", "WorkflowTemplate"): "workloads.argo:read_workflow",
    ("argoproj.io", "ClusterWorkflowTemplate"): "workloads.argo:read_workflow",
    ("argoproj.io", "CronWorkflow"): "workloads.schedules:read_cron_workflow",
}

# These make pods. Their readers give Pods.
WORKLOAD_KINDS: Mapping[Kind, str] = {
    ("", "Pod"): "workloads.builtin:read_pod",
    ("", "ReplicationController"): "workloads.builtin:read_replicas",
    ("apps", "Deployment"): "workloads.builtin:read_replicas",
    ("apps", "ReplicaSet"): "workloads.builtin:read_replicas",
    ("apps", "StatefulSet"): "workloads.builtin:read_replicas",
    ("apps", "DaemonSet"): "workloads.builtin:read_daemon_set",
    ("batch", "Job"): "workloads.builtin:read_job",
    ("jobset.x-k8s.io", "JobSet"): "workloads.builtin:read_job_set",
    ("sparkoperator.k8s.io", "SparkApplication"): "workloads.spark_kubeflow:read_application",
    ("spark.apache.org", "SparkApplication"): "workloads.spark_apache:read_application",
    ("spark.apache.org", "SparkCluster"): "workloads.spark_apache:read_cluster",
    ("", SPARK_SUBMIT): "workloads.spark_submit:read_submission",
    ("ray.io", "RayCluster"): "workloads.ray:read_cluster",
    ("ray.io", "RayJob"): "workloads.ray:read_job",
    ("ray.io", "RayService"): "workloads.ray:read_service",
    ("flink.apache.org", "FlinkDeployment"): "workloads.flink:read_deployment",
    ("trainer.kubeflow.org", "TrainJob"): "workloads.training:read_train_job",
    ("kubeflow.org", "PyTorchJob"): "workloads.training:read_job",
    ("kubeflow.org", "TFJob"): "workloads.training:read_job",
    ("kubeflow.org", "MPIJob"): "workloads.training:read_job",
    ("kubeflow.org", "XGBoostJob"): "workloads.training:read_job",
    ("kubeflow.org", "PaddleJob"): "workloads.training:read_job",
    ("kubeflow.org", "JAXJob"): "workloads.training:read_job",
}

# The importer in the folder `nodes` reads these.
POOL_KINDS = (("karpenter.sh", "NodePool"), ("eksctl.io", "ClusterConfig"))

ALL_KINDS = {**CLUSTER_KINDS, **WORKLOAD_KINDS, **WRAPPER_KINDS}
KIND_NAMES = tuple(dict.fromkeys(name for _, name in (*ALL_KINDS, *POOL_KINDS) if name != SPARK_SUBMIT))


@cache
def reader_of(kind: Kind) -> Any:
    """Loads and returns the reader of this kind. Its arguments are the Cluster and the object's Manifest."""
    return resolve_name(f"ykui.importers.kubernetes.{ALL_KINDS[kind]}")
