version: 1
description: Slow cycles. A stale selector on 40 Ray workers, and 150 apps of one user at the limit.
until: 10m
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - name: ray
            - name: etl
            - name: adhoc
              limits: [{limit: u, users: [bob], maxresources: {vcore: 4}}]
nodes:
  - {name: cpu, count: 300, capacity: {cpu: 16, memory: 64Gi}, labels: {pool: cpu}}
  - {name: gpu, count: 4, capacity: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8}, labels: {pool: gpu}}
apps:
  - {id: etl, count: 55, every: 10s, queue: root.etl, pods: [{name: x, count: 20, resources: {cpu: 2, memory: 8Gi}, duration: 2m}]}
  - {id: ray, at: 2m, count: 4, every: 30s, queue: root.ray, pods: [{name: w, count: 10, resources: {cpu: 1, memory: 1Gi}, node_selector: {pool: cpu-v2}}]}
  - {id: q, at: 5m, count: 150, every: 200ms, user: bob, queue: root.adhoc, pods: [{name: p, resources: {cpu: 2}, duration: 5m}]}
  - {id: gpujob, at: 1m, queue: root.ray, pods: [{name: g, count: 6, resources: {cpu: 4, memory: 8Gi, nvidia.com/gpu: 8}, duration: 1h}]}
