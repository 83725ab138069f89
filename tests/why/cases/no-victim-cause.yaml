version: 1
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: owed, resources: {guaranteed: {vcore: 3, memory: 1Gi}}}
            - {name: spare}
until: 3m
nodes: [{name: box, capacity: {cpu: 6, memory: 32Gi}}]
apps:
  - {id: held, queue: root.owed, pods: [{name: w, resources: {cpu: 1, memory: 3Gi}}]}
  - {id: other, queue: root.spare, pods: [{name: w, count: 5, resources: {cpu: 1, memory: 1Gi}}]}
  - {id: want, at: 5s, queue: root.owed, pods: [{name: w, resources: {cpu: 1}}]}
