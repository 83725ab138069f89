version: 2
description: The ML team waits over half an hour, although much of the cluster is free. Press 8.
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - name: etl
              resources: {guaranteed: {vcore: 128, memory: 512Gi}, max: {vcore: 320, memory: 1280Gi}}
            - name: ml
              resources: {guaranteed: {vcore: 192, memory: 768Gi}, max: {vcore: 320, memory: 1280Gi}}
            - name: adhoc
              resources: {max: {vcore: 32, memory: 128Gi}}
nodes:
  - {name: m5, count: 12, capacity: {cpu: 32, memory: 128Gi, pods: 110}}
apps:
  - id: hourly
    count: 18
    every: 20m
    queue: root.etl
    user: airflow
    pods:
      - {name: driver, resources: {cpu: 1, memory: 4Gi}, originator: true, until: exec}
      - {name: exec, count: 6, resources: {cpu: 4, memory: 16Gi}, after: driver, delay: 10s, duration: 12m, restart: true}
  - id: nightly
    at: 1h50m
    queue: root.etl
    user: airflow
    pods:
      - {name: driver, resources: {cpu: 2, memory: 8Gi}, originator: true, until: exec}
      - {name: exec, count: 24, resources: {cpu: 5, memory: 20Gi}, after: driver, delay: 10s, duration: 50m, restart: true}
  - id: notebook
    count: 10
    every: 30m
    queue: root.adhoc
    user: bob
    pods: [{name: k, resources: {cpu: 2, memory: 8Gi}, duration: 25m}]
  - id: train
    count: 2
    at: 2h
    every: 5m
    queue: root.ml
    user: alice
    gang: {style: hard, timeout: 1h, task_groups: [{name: head, members: 1, resources: {cpu: 2, memory: 8Gi}}, {name: worker, members: 3, resources: &w {cpu: 28, memory: 100Gi}}]}
    pods:
      - {name: head, task_group: head, resources: {cpu: 2, memory: 8Gi}, originator: true, until: worker}
      - {name: worker, count: 3, task_group: worker, resources: *w, duration: 45m}
