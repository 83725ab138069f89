version: 2
description: Karpenter launches the cheapest type that holds each batch of pods, until the pool's limit of 64 cores stops it.
autoscaler: karpenter
until: 5m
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
    occupied: {vcore: 400m, memory: 512Mi}
    types:
      - {name: c4, capacity: {vcore: 3900m, memory: 7Gi}, price: 0.17}
      - {name: c8, capacity: {vcore: 7900m, memory: 15Gi}, price: 0.34}
      - {name: c32, capacity: {vcore: 31900m, memory: 63Gi}, price: 1.36}
      - {name: r4, capacity: {vcore: 3900m, memory: 31Gi}, price: 0.252}
      - {name: r16, capacity: {vcore: 15900m, memory: 127Gi}, price: 1.008}
    autoscale: {boot: 1m, idle: 1m, limits: {vcore: 64}}
apps:
  - id: encode
    queue: root.jobs
    pods: [{name: main, resources: {vcore: 3700m, memory: 4Gi}}]
  - id: cache
    at: 20s
    queue: root.jobs
    pods: [{name: main, resources: {vcore: 1, memory: 24Gi}}]
  - id: wide
    at: 2m
    queue: root.jobs
    pods: [{name: task, count: 14, resources: {vcore: 4, memory: 6Gi}}]
