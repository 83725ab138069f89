version: 1
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: dept, resources: {guaranteed: {vcore: 6}}, queues: [{name: red}, {name: blue}]}
until: 3m
nodes: [{name: box, capacity: {cpu: 4, memory: 16Gi}}]
apps:
  - {id: early, queue: root.dept.red, pods: [{name: w, count: 4, resources: {cpu: 1}}]}
  - {id: late, at: 5s, queue: root.dept.blue, pods: [{name: w, resources: {cpu: 1}}]}
