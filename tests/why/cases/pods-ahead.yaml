version: 1
config: {partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: etl, resources: {max: {vcore: 4}}}]}]}]}
nodes: [{name: n, capacity: {cpu: 16}}]
apps: [{id: job, queue: root.etl, pods: [{name: p, count: 10, resources: {cpu: 1}}]}]
