# Two apps whose pods fit nowhere back off for a year, out of step with each other and with their attempts to preempt.
version: 2
until: 365d
config:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: batch
              resources: {guaranteed: {vcore: 4}}
              properties: {application.unschedasks.backoff: "1", application.unschedasks.backoff.delay: 7s}
nodes:
  - {name: node, count: 4, capacity: {vcore: 2}}
apps:
  - {id: first, queue: root.batch, pods: [{name: task, count: 2, resources: {vcore: 3}}]}
  - {id: second, at: 3s, queue: root.batch, pods: [{name: task, count: 2, resources: {vcore: 3}}]}
