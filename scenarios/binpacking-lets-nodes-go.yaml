version: 2
description: The jobs of fair-keeps-every-node, packed onto one node; the other three are removed.
until: 12m
config:
  partitions:
    - name: default
      nodesortpolicy: {type: binpacking}
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: jobs}
nodes:
  - name: worker
    count: 4
    capacity: {vcore: 8, memory: 32Gi}
    price: 0.40
    autoscale: {min: 1, max: 4, idle: 5m}
apps:
  - id: job
    count: 12
    every: 1m
    queue: root.jobs
    pods: [{name: main, resources: {vcore: 1, memory: 2Gi}, duration: 210s}]
