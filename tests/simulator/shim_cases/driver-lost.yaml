# What `ykui import` writes for a Spark gang, and a node that is lost.
# Run: ykui run driver-lost.yaml --trace -
# RIGHT: when the driver is deleted at 20 s, Kubernetes deletes what it owns: both executors and the spare placeholder.
# Source: k8shim HEAD pkg/cache/metadata.go:150-163, placeholder.go:122; apache/spark BasicExecutorFeatureStep.scala (ownerReference).
version: 2
nodes:
  - {name: a, capacity: {cpu: 1}, labels: {for: driver}}
  - {name: b, capacity: {cpu: 8}}
apps:
  - id: job
    tags: {namespace: a}
    gang: {task_groups: [{name: ex, members: 3, resources: {cpu: 2}}]}
    pods:
      - {name: driver, resources: {cpu: 1}, node_selector: {for: driver}, originator: true, until: executor}
      - {name: executor, count: 2, task_group: ex, resources: {cpu: 2}, after: driver, duration: 10m, restart: true}
events: [{at: 20s, remove_node: a}]
