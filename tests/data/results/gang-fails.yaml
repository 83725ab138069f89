version: 1
config: {partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: ml, resources: {max: {vcore: 8}}}]}]}]}
nodes: [{name: n, capacity: {cpu: 16}}]
apps:
- {id: svc, queue: root.ml, pods: [{name: p, resources: {cpu: 4}, duration: 1h}]}
- id: train
  at: 1s
  queue: root.ml
  gang: {style: hard, timeout: 5m, task_groups: [{name: w, members: 4, resources: {cpu: 1}}]}
  pods: [{name: w, count: 4, task_group: w, resources: {cpu: 1}, duration: 10m}]
