version: 2
description: Eight notebooks hold a GPU on each node, so no training pod finds a whole one. Try --policy pack-gpus.
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues: [{name: notebooks}, {name: training}, {name: etl}]
nodes:
  - {name: a100, count: 4, capacity: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}}
  - {name: m5, count: 2, capacity: {cpu: 32, memory: 128Gi}}
apps:
  - id: etl
    queue: root.etl
    pods: [{name: worker, count: 8, resources: {cpu: 6, memory: 24Gi}, duration: 90m}]
  - id: notebook
    count: 8
    at: 1m
    every: 1m
    queue: root.notebooks
    pods: [{name: kernel, resources: {cpu: 4, memory: 32Gi, nvidia.com/gpu: 1}, duration: 1h}]
  - id: train
    at: 10m
    queue: root.training
    pods: [{name: worker, count: 3, resources: {cpu: 56, memory: 448Gi, nvidia.com/gpu: 8}, duration: 30m}]
