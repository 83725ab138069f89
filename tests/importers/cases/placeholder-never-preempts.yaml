apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  queues.yaml: |
    partitions:
      - name: default
        queues:
          - name: root
            submitacl: '*'
            queues: [{name: low}, {name: high, resources: {guaranteed: {vcore: 2}}}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: polite}
value: 0
preemptionPolicy: Never
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: filler}
spec:
  replicas: 4
  template:
    metadata: {labels: {applicationId: filler, queue: root.low}}
    spec: {nodeName: node-0, containers: [{name: c, resources: {requests: {cpu: 1}}}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: guest}
spec:
  template:
    metadata:
      labels: {applicationId: guest, queue: root.high}
      annotations:
        yunikorn.apache.org/task-group-name: g
        yunikorn.apache.org/task-groups: '[{"name":"g","minMember":1,"minResource":{"cpu":"1"}}]'
    spec: {priorityClassName: polite, containers: [{name: c, resources: {requests: {cpu: 1}}}]}
