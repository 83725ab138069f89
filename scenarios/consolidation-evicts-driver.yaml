version: 2
description: A Spark job gives back its idle executors. Karpenter then moves to a smaller node, evicts the driver, and the job is lost.
autoscaler: karpenter
config:
  partitions:
    - name: default
      nodesortpolicy: {type: binpacking}
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: etl}
nodes:
  - {name: system, capacity: {vcore: 2, memory: 8Gi}, price: 0, taints: ['CriticalAddonsOnly:NoSchedule']}
  - name: work
    count: 1
    types:
      - {name: m4, capacity: {vcore: 3900m, memory: 15Gi}, price: 0.192}
      - {name: m16, capacity: {vcore: 15900m, memory: 63Gi}, price: 0.768, count: 1}
    autoscale: {boot: 1m, idle: 0s, consolidate: true}
apps:
  - id: etl
    queue: root.etl
    pods:
      - {name: driver, resources: {vcore: 1, memory: 2Gi}, originator: true, until: executor}
      - name: executor
        count: 6
        after: driver
        resources: {vcore: 2, memory: 8Gi}
        spark:
          dynamic: {max: 6, shuffle_timeout: 1m}
          shuffle_service: true
          stages: [{tasks: 24x1m}, {tasks: 1x10m}]
