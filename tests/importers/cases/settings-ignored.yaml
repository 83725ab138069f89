apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  service.disableGangScheduling: "true"
  admissionController.filtering.bypassNamespaces: "^kube-system$,^infra$"
  admissionController.filtering.generateUniqueAppId: "true"
  queues.yaml: |
    partitions:
      - name: default
        placementrules: [{name: tag, value: namespace, create: true}]
        queues: [{name: root, submitacl: '*'}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dns, namespace: infra}
spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: trio, namespace: lab}
spec:
  parallelism: 3
  template:
    metadata:
      annotations:
        yunikorn.apache.org/task-group-name: g
        yunikorn.apache.org/task-groups: '[{"name":"g","minMember":3,"minResource":{"cpu":"1"}}]'
    spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}
