"""The kinds of object that are read. A new kind needs a reader, and one line here."""

from collections.abc import Callable, Iterable, Mapping

from ykui.importers.kubernetes.budgets import add_budget
from ykui.importers.kubernetes.cluster import Cluster, add_limit_range, add_namespace, add_node, add_priority_class
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.kubernetes.quotas import add_resource_quota
from ykui.importers.kubernetes.workloads import (
    builtin,
    flink,
    jobs,
    leader_worker_set,
    ray,
    schedules,
    spark_apache,
    spark_kubeflow,
    spark_submit,
    training,
    trainjob,
)
from ykui.importers.kubernetes.workloads.argo import step_pods, workflows
from ykui.kubernetes.objects import Kind, Manifest

# These describe the cluster, and are read first.
CLUSTER_KINDS: Mapping[Kind, Callable[[Cluster, Manifest], None]] = {
    ("", "Node"): add_node,
    ("", "Namespace"): add_namespace,
    ("", "LimitRange"): add_limit_range,
    ("", "ResourceQuota"): add_resource_quota,
    ("scheduling.k8s.io", "PriorityClass"): add_priority_class,
    ("policy", "PodDisruptionBudget"): add_budget,
    ("argoproj.io", "WorkflowTemplate"): workflows.add_template,
    ("argoproj.io", "ClusterWorkflowTemplate"): workflows.add_template,
    ("trainer.kubeflow.org", "TrainingRuntime"): trainjob.add_runtime,
    ("trainer.kubeflow.org", "ClusterTrainingRuntime"): trainjob.add_runtime,
}

# These make other objects.
WRAPPER_KINDS: Mapping[Kind, Callable[[Cluster, Manifest], Iterable[Manifest]]] = {
    ("batch", "CronJob"): schedules.read_cron_job,
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): schedules.read_scheduled_spark,
    ("ray.io", "RayCronJob"): schedules.read_ray_cron_job,
    ("argoproj.io", "Workflow"): workflows.read_workflow,
    ("argoproj.io", "WorkflowTemplate"): workflows.read_template,
    ("argoproj.io", "ClusterWorkflowTemplate"): workflows.read_template,
    ("argoproj.io", "CronWorkflow"): schedules.read_cron_workflow,
}

# These make pods.
WORKLOAD_KINDS: Mapping[Kind, Callable[[Cluster, Manifest], Iterable[Pods]]] = {
    ("", "Pod"): builtin.read_pod,
    ("", "ReplicationController"): builtin.read_replicas,
    ("apps", "Deployment"): builtin.read_replicas,
    ("apps", "ReplicaSet"): builtin.read_replicas,
    ("apps", "StatefulSet"): builtin.read_replicas,
    ("apps", "DaemonSet"): builtin.read_daemon_set,
    ("batch", "Job"): jobs.read_job,
    ("jobset.x-k8s.io", "JobSet"): jobs.read_job_set,
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): leader_worker_set.read_set,
    ("sparkoperator.k8s.io", "SparkApplication"): spark_kubeflow.read_application,
    ("spark.apache.org", "SparkApplication"): spark_apache.read_application,
    ("spark.apache.org", "SparkCluster"): spark_apache.read_cluster,
    ("", spark_submit.KIND): spark_submit.read_submission,
    ("argoproj.io", step_pods.KIND): step_pods.read_step,
    ("ray.io", "RayCluster"): ray.read_cluster,
    ("ray.io", "RayJob"): ray.read_job,
    ("ray.io", "RayService"): ray.read_service,
    ("flink.apache.org", "FlinkDeployment"): flink.read_deployment,
    ("trainer.kubeflow.org", "TrainJob"): trainjob.read_train_job,
    ("kubeflow.org", "PyTorchJob"): training.read_job,
    ("kubeflow.org", "TFJob"): training.read_job,
    ("kubeflow.org", "MPIJob"): training.read_job,
    ("kubeflow.org", "XGBoostJob"): training.read_job,
    ("kubeflow.org", "PaddleJob"): training.read_job,
    ("kubeflow.org", "JAXJob"): training.read_job,
}


MANIFEST_KINDS = dict.fromkeys((*CLUSTER_KINDS, *WORKLOAD_KINDS, *WRAPPER_KINDS)).keys()
