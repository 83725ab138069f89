version: 1
config:
  partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: etl}, {name: ml}]}]}]
nodes: [{name: n, capacity: {cpu: 8}}]
apps:
  - {id: train, queue: root.ml, pods: [{name: w, count: 2, resources: {cpu: 4}, duration: 10h, restart: true}]}
  - {id: etl, at: 9h, queue: root.etl, pods: [{name: e, resources: {cpu: 4}, duration: 1m}]}
