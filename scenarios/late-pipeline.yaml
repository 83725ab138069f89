version: 2
description: An elastic backfill keeps a Spark pipeline waiting, so its report misses 06:00. A guarantee would save it.
start: 2026-03-04 01:30 Europe/Berlin
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: ads, resources: {guaranteed: {vcore: 40}}}
            - {name: finance, resources: {guaranteed: {vcore: 4}}}
nodes: [{name: node, count: 6, capacity: {vcore: 16, memory: 64Gi}}]
apps:
  - id: backfill
    queue: root.ads
    pods:
      - &driver {name: driver, resources: {vcore: 1, memory: 2Gi}, originator: true, until: executor}
      - name: executor
        after: driver
        resources: {vcore: 4, memory: 14Gi}
        spark: {work: 220h, tasks: 2640, dynamic: {max: 22}, startup: 8s}
  - id: ledger
    at: 30m
    queue: root.finance
    pods:
      - *driver
      - name: executor
        after: driver
        resources: {vcore: 4, memory: 14Gi}
        spark:
          dynamic: {max: 10, shuffle_timeout: 2m}
          startup: 8s
          stages:
            - {name: trades, tasks: 500x4m}
            - {name: rates, tasks: 100x3m, after: []}
            - {name: join, tasks: 200x2m30s 15m, reads: [trades, rates]}
            - {name: write, tasks: 8x5m, after: join, delay: 30s}
  - id: report
    after: [ledger]
    delay: 1m
    deadline: '06:00'
    queue: root.finance
    pods:
      - *driver
      - name: executor
        count: 10
        after: driver
        resources: {vcore: 4, memory: 14Gi}
        spark: {stages: [800x3m, 40x2m], startup: 8s}
