version: 2
description: A job of three minutes brings ten nodes. Karpenter's default budget then removes one of them every 25 seconds.
autoscaler: karpenter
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
  - {name: system, capacity: {vcore: 2, memory: 8Gi}, price: 0, taints: ['CriticalAddonsOnly:NoSchedule']}
  - name: work
    count: 0
    capacity: {vcore: 15900m, memory: 63Gi}
    price: 0.768
    autoscale: {boot: 1m, idle: 30s}
apps:
  - id: burst
    queue: root.jobs
    pods: [{name: task, count: 30, resources: {vcore: 5, memory: 16Gi}, duration: 3m}]
