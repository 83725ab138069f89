version: 2
until: 20m
config: {partitions: [{name: default, placementrules: [{name: provided}], queues: [{name: root, submitacl: '*', queues: [{name: train, resources: {guaranteed: {nvidia.com/gpu: 16}, max: {nvidia.com/gpu: 16}}}]}]}]}
nodes: [{name: gpu, count: 2, capacity: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}}]
apps:
  - {id: slow, queue: root.train, pods: [{name: rank, count: 2, priority: 10, resources: {cpu: 8, nvidia.com/gpu: 8}}]}
  - {id: rush, at: 1m, queue: root.train, pods: [{name: rank, count: 2, priority: 900, resources: {cpu: 8, nvidia.com/gpu: 8}}]}
