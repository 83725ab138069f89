version: 1
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: apps}
            - {name: system}
until: 3m
nodes: [{name: box, capacity: {cpu: 4, memory: 8Gi}}]
apps:
  - {id: load, queue: root.apps, pods: [{name: w, count: 4, resources: {cpu: 1}}]}
  - {id: agent, at: 5s, queue: root.system, pods: [{name: probe, required_node: box, priority: 1000, resources: {cpu: 200m}}]}
