# Run: ykui run resubmitted-gang.yaml --trace -
# RIGHT: at 2 m the app is made anew from the arriving pod's own annotations. A Job's or a Ray cluster's pods all carry
#   task-groups, so the gang gathers again. (Spark's executors do not carry them.)
# Source: k8shim HEAD pkg/cache/scheduler_callback.go:161-162, context.go:389-402, metadata.go:111.
version: 2
nodes: [{name: n, capacity: {cpu: 4}}]
apps:
  - id: job
    tags: {namespace: a}
    gang: {task_groups: [{name: g, members: 1, resources: {cpu: 1}}]}
    pods:
      - {name: first, task_group: g, resources: {cpu: 1}, duration: 10s}
      - {name: second, task_group: g, resources: {cpu: 1}, duration: 10s, delay: 2m}
