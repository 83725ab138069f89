version: 1
description: Three teams share a small cluster with a pool. The snapshots show it.
until: 6m
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: adhoc, resources: {max: {vcore: 24}}}
            - {name: etl, resources: {guaranteed: {vcore: 24, memory: 96Gi}, max: {vcore: 40, memory: 160Gi}}}
            - {name: ml, resources: {guaranteed: {vcore: 16, memory: 64Gi}}}
nodes:
  - {name: cpu, count: 3, capacity: {cpu: 16, memory: 64Gi}}
  - {name: gpu, capacity: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 4}}
  - {name: spot, count: 0, capacity: {cpu: 8, memory: 32Gi}, autoscale: {min: 0, max: 2, boot: 90s, idle: 30s}}
apps:
  - id: query
    count: 4
    every: 10s
    queue: root.adhoc
    user: bob
    pods: [{name: task, count: 3, resources: {cpu: 3, memory: 8Gi}, duration: 150s, restart: true}]
  - id: ingest
    at: 20s
    count: 3
    every: 15s
    queue: root.etl
    user: airflow
    pods: [{name: executor, count: 4, resources: {cpu: 4, memory: 16Gi}, duration: 2m, restart: true}]
  - id: train
    at: 1m
    queue: root.ml
    user: alice
    pods: [{name: worker, count: 3, resources: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}, duration: 3m}]
