version: 1
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: jobs}
nodes: [{name: box, capacity: {cpu: 8, memory: 32Gi}}]
apps:
  - id: batch
    queue: root.jobs
    gang: {task_groups: [{name: pool, members: 4, resources: {cpu: 1}}]}
    pods: [{name: w, task_group: pool, duration: 40s, resources: {cpu: 1}}]
