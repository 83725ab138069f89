version: 2
description: With no node at all YuniKorn considers no pod, so it marks none and the pool never grows.
until: 10m
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: jobs}
nodes: [{name: worker, count: 0, capacity: {vcore: 8, memory: 32Gi}, autoscale: {max: 10}}]
apps: [{id: job, queue: root.jobs, pods: [{name: worker, count: 2, resources: {vcore: 4, memory: 8Gi}, duration: 1m}]}]
