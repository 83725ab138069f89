# Run: ykui run gang-creation-time.yaml --trace -
# RIGHT: job/main-0 may preempt as soon as the soft timeout has cleared its placeholders, at about 61 s. It is the pod
#   that made the app, so it was created at 0, and its 30 s of preemption delay ran out while the shim held it back.
# Source: k8shim HEAD pkg/common/si_helper.go:109, pkg/cache/application.go:370-385; core HEAD objects/allocation.go:100-107,
#   objects/preemption.go (CheckPreconditions: GetCreateTime().Add(preemptionDelay)).
version: 2
until: 3m
config:
  partitions:
    - name: default
      queues: [{name: root, submitacl: '*', queues: [{name: low}, {name: high, resources: {guaranteed: {vcore: 4}}}]}]
nodes:
  - {name: big, capacity: {cpu: 4}}
  - {name: small, capacity: {cpu: 1}}
apps:
  - {id: filler, queue: root.low, pods: [{name: p, count: 2, resources: {cpu: 2}, running_on: big}]}
  - id: job
    queue: root.high
    gang:
      timeout: 1m
      task_groups:
        - {name: a, members: 1, resources: {cpu: 1}}
        - {name: b, members: 1, resources: {cpu: 1}, node_selector: {never: there}}
    pods: [{name: main, resources: {cpu: 2}, originator: true}]
