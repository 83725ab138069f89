version: 1
config: {partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: etl, resources: {max: {vcore: 4}}}]}]}]}
nodes: [{name: n, capacity: {cpu: 16, memory: 64Gi}}]
apps: [{id: job, count: 3, queue: root.etl, pods: [{name: p, resources: {cpu: 4}, duration: 10m}]}]
