# Run: ykui check implied-pod-slot.yaml; ykui run implied-pod-slot.yaml
# RIGHT: 2 pods run and 4 wait. The shim adds pods: 1 to every pod.
# Source: k8shim HEAD pkg/common/resource.go:56-59.
version: 2
config:
  partitions:
    - name: default
      queues: [{name: root, submitacl: '*', queues: [{name: q, resources: {max: {pods: 2}}}]}]
nodes: [{name: n, capacity: {cpu: 8, pods: 3}}]
apps: [{id: job, queue: root.q, pods: [{name: p, count: 6, resources: {cpu: 1}}]}]
