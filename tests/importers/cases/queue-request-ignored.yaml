apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs, namespace: yunikorn}
data:
  queues.yaml: |
    partitions:
      - name: default
        placementrules: [{name: tag, value: namespace, create: true}]
        queues:
          - {name: root, submitacl: '*', queues: [{name: small, resources: {max: {vcore: 2}}}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: mix, namespace: studio}
spec:
  parallelism: 4
  template:
    metadata:
      labels: {applicationId: mix, queue: root.small}
    spec:
      restartPolicy: Never
      schedulerName: yunikorn
      containers: [{name: main, image: app, resources: {requests: {cpu: 1, memory: 1Gi}}}]
