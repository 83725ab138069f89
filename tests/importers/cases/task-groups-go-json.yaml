apiVersion: batch/v1
kind: Job
metadata: {name: quoted}
spec:
  parallelism: 3
  template:
    metadata:
      labels: {applicationId: quoted}
      annotations:
        yunikorn.apache.org/task-group-name: g
        yunikorn.apache.org/task-groups: '[{"name":"g","minMember":"3","minResource":{"cpu":"1"}}]'
    spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: apart}
spec:
  parallelism: 2
  template:
    metadata:
      labels: {applicationId: apart}
      annotations:
        yunikorn.apache.org/task-group-name: g
        yunikorn.apache.org/task-groups: >-
          [{"name":"g","minMember":2,"minResource":{"cpu":"1"},"labels":{"r":"g"},"affinity":{"podAntiAffinity":
          {"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"r":"g"}}}]}}}]
    spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}
