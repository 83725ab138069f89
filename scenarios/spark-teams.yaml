version: 2
description: Three teams share 24 nodes for 2 hours, with gangs, limits, preemption, a lost node and a spot pool.
until: 2h
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - name: etl
              resources: {guaranteed: {vcore: 160, memory: 640Gi}, max: {vcore: 300, memory: 1200Gi}}
            - name: ml
              resources: {guaranteed: {vcore: 120, memory: 480Gi}, max: {vcore: 240, memory: 960Gi}}
              queues:
                - {name: training, resources: {guaranteed: {vcore: 80, memory: 320Gi}}}
                - {name: features, resources: {guaranteed: {vcore: 40, memory: 160Gi}}}
            - name: adhoc
              maxapplications: 10
              resources: {guaranteed: {vcore: 32, memory: 128Gi}, max: {vcore: 200, memory: 800Gi}}
              properties: {application.sort.policy: fair}
              limits: [{limit: each analyst, users: ['*'], maxresources: {vcore: 130}}]
nodes:
  - {name: node, count: 20, capacity: {vcore: 16, memory: 64Gi, pods: 110}}
  - name: gpu
    count: 4
    capacity: {vcore: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 4}
    labels: {accelerator: gpu}
    taints: ['nvidia.com/gpu:NoSchedule']
apps:
  - id: ingest
    count: 150
    every: 47s
    queue: root.etl
    user: airflow
    gang:
      timeout: 3m
      task_groups:
        - {name: driver, members: 1, resources: &driver {vcore: 1, memory: 2Gi, pods: 1}}
        - {name: executor, members: 8, resources: &small {vcore: 2, memory: 8Gi, pods: 1}}
    pods:
      - {name: driver, resources: *driver, task_group: driver, originator: true, until: executor}
      - {name: executor, count: 8, resources: *small, task_group: executor, after: driver, delay: 4s, duration: 200s, restart: true}
  - id: rollup
    count: 13
    at: 150s
    every: 521s
    queue: root.etl
    user: airflow
    pods:
      - {name: driver, resources: *driver, originator: true, until: executor}
      - {name: executor, count: 30, resources: &medium {vcore: 4, memory: 16Gi, pods: 1}, after: driver, delay: 4s, duration: 200s, restart: true}
  - id: train
    count: 16
    at: 25s
    every: 431s
    queue: root.ml.training
    user: trainer
    gang:
      style: hard
      timeout: 4m
      task_groups:
        - name: worker
          members: 10
          resources: &trainer {vcore: 7, memory: 28Gi, pods: 1, nvidia.com/gpu: 1}
          tolerations: [nvidia.com/gpu]
    pods:
      - {name: worker, count: 10, resources: *trainer, task_group: worker, tolerations: [nvidia.com/gpu], duration: 460s}
  - id: features
    count: 60
    at: 12s
    every: 113s
    queue: root.ml.features
    user: trainer
    pods:
      - {name: driver, resources: *driver, originator: true, until: executor}
      - {name: executor, count: 9, resources: *medium, after: driver, delay: 4s, duration: 190s, restart: true}
  - id: query
    count: 300
    at: 2s
    every: 23s
    queue: root.adhoc
    user: analyst
    pods:
      - {name: driver, resources: *driver, originator: true, until: executor}
      - {name: executor, count: 5, resources: *small, after: driver, delay: 3s, duration: 85s, restart: true}
  - id: backfill
    count: 9
    at: 5s
    every: 787s
    queue: root.adhoc
    user: intern
    pods:
      - {name: driver, resources: *driver, originator: true, until: executor}
      - {name: executor, count: 36, resources: *medium, after: driver, delay: 3s, duration: 240s, restart: true}
  - {id: typo, count: 3, at: 200s, every: 40m, queue: root.elt, user: airflow, pods: [{name: driver, resources: *driver}]}
events:
  - {at: 12m, remove_node: node-7}
  - {at: 30m, add_nodes: {name: spot, count: 3, capacity: {vcore: 16, memory: 64Gi, pods: 110}}}
  - {at: 55m, cordon: node-3}
  - {at: 65m, uncordon: node-3}
  - {at: 80m, remove_node: spot-0}
  - {at: 80m, remove_node: spot-1}
