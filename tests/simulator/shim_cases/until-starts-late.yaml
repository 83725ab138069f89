# Command: ykui run until-starts-late.yaml
# Right: 3 pods start; the third helper never does.
# Source: A real run, lisancao/spark-masterclass a8b50118 code/ch48/output/yunikorn_gang.txt: an executor still
#   Pending when its job ends is deleted, never started.
version: 2
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: jobs, resources: {max: {vcore: 3}}}
nodes: [{name: box, capacity: {cpu: 8, memory: 32Gi}}]
apps:
  - id: job
    queue: root.jobs
    pods:
      - {name: lead, duration: 2m, resources: {cpu: 1}}
      - {name: helper, count: 3, after: lead, until: lead, resources: {cpu: 1}}
