"""The kinds of object that are read. A new kind needs a reader, and one line here."""

from collections.abc import Callable, Iterable, Mapping

from ykui.importers.kubernetes import cluster
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods
from ykui.importers.kubernetes.spark import apache, kubeflow, submit
from ykui.importers.kubernetes.workloads import argo, flink, jobs, pod, ray, schedules, services, training, trainjob
from ykui.importers.recognising import POOL_KINDS

Kind = tuple[str, str]  # The API group, and the name.

# These describe the cluster. They are read first.
CLUSTER_KINDS: Mapping[Kind, Callable[[Cluster, Manifest], None]] = {
    ("", "Node"): cluster.add_node,
    ("", "Namespace"): cluster.add_namespace,
    ("", "LimitRange"): cluster.add_limit_range,
    ("scheduling.k8s.io", "PriorityClass"): cluster.add_priority_class,
    ("trainer.kubeflow.org", "TrainingRuntime"): trainjob.add_runtime,
    ("trainer.kubeflow.org", "ClusterTrainingRuntime"): trainjob.add_runtime,
}

# These make other objects.
WRAPPER_KINDS: Mapping[Kind, Callable[[Cluster, Manifest], Iterable[Manifest]]] = {
    ("batch", "CronJob"): schedules.read_cron_job,
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): schedules.read_scheduled_spark,
    ("ray.io", "RayCronJob"): schedules.read_ray_cron_job,
    ("argoproj.io", "Workflow"): argo.read_workflow,
    ("argoproj.io", "WorkflowTemplate"): argo.read_workflow,
    ("argoproj.io", "ClusterWorkflowTemplate"): argo.read_workflow,
    ("argoproj.io", "CronWorkflow"): schedules.read_cron_workflow,
}

# These make pods.
WORKLOAD_KINDS: Mapping[Kind, Callable[[Cluster, Manifest], Iterable[Pods]]] = {
    ("", "Pod"): pod.read_pod,
    ("", "ReplicationController"): services.read_replicas,
    ("apps", "Deployment"): services.read_replicas,
    ("apps", "ReplicaSet"): services.read_replicas,
    ("apps", "StatefulSet"): services.read_replicas,
    ("apps", "DaemonSet"): services.read_daemon_set,
    ("batch", "Job"): jobs.read_job,
    ("jobset.x-k8s.io", "JobSet"): jobs.read_job_set,
    ("sparkoperator.k8s.io", "SparkApplication"): kubeflow.read_application,
    ("spark.apache.org", "SparkApplication"): apache.read_application,
    ("spark.apache.org", "SparkCluster"): apache.read_cluster,
    ("", submit.KIND): submit.read_submission,
    ("ray.io", "RayCluster"): ray.read_cluster,
    ("ray.io", "RayJob"): ray.read_job,
    ("ray.io", "RayService"): ray.read_service,
    ("flink.apache.org", "FlinkDeployment"): flink.read_deployment,
    ("trainer.kubeflow.org", "TrainJob"): trainjob.read_train_job,
    **{("kubeflow.org", name): training.read_job for name in training.JOB_KINDS},
}

ALL_KINDS = (*CLUSTER_KINDS, *WORKLOAD_KINDS, *WRAPPER_KINDS)
KIND_NAMES = tuple(dict.fromkeys(name for _, name in (*ALL_KINDS, *POOL_KINDS) if name != submit.KIND))
