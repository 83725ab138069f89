version: 2
description: Each app is marked up to the queue's whole maximum, so three nodes come where the queue can fill one; the empty one stays, since waiting pods seem to fit it.
until: 15m
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: etl, resources: {max: {vcore: 8}}}
nodes:
  - {name: system, capacity: {vcore: 2, memory: 8Gi}}
  - {name: worker, count: 0, capacity: {vcore: 8, memory: 32Gi}, autoscale: {max: 10, boot: 90s, idle: 5m}}
apps: [{id: job, count: 3, queue: root.etl, pods: [{name: worker, count: 2, resources: {vcore: 4, memory: 8Gi}}]}]
