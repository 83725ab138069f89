# Run: ykui run grace.yaml --trace -
# RIGHT: the pod replaces its placeholder at once, whatever real pods' grace is: placeholders are made with a grace of 0.
#   A preempted real pod takes up to its own terminationGracePeriodSeconds, 30 s by default. One number cannot be both.
# Source: k8shim HEAD pkg/cache/placeholder.go:82,154; pkg/client/kubeclient.go:141.
version: 2
grace: 30s
nodes: [{name: n, capacity: {cpu: 4}}]
apps:
  - id: job
    tags: {namespace: a}
    gang: {task_groups: [{name: g, members: 1, resources: {cpu: 1}}]}
    pods: [{name: p, task_group: g, resources: {cpu: 1}, duration: 10s}]
