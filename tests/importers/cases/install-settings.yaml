apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs, namespace: yunikorn}
data:
  admissionController.filtering.bypassNamespaces: "^kube-system$,^storefront$"
  queues.yaml: |
    partitions:
      - name: default
        queues:
          - {name: root, submitacl: '*', queues: [{name: default}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: warm-cache, namespace: storefront}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: warm, resources: {requests: {cpu: 1, memory: 1Gi}}}]
