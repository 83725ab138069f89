apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs, namespace: yunikorn}
data:
  queues.yaml: |
    partitions:
      - name: default
        queues:
          - {name: root, submitacl: '*', queues: [{name: default}, {name: billing}]}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: invoices, namespace: finance}
spec:
  type: Scala
  driver:
    cores: 1
    memory: 1g
    template:
      metadata:
        labels: {yunikorn.apache.org/queue: root.billing}
  executor:
    cores: 2
    memory: 2g
    instances: 3
    template:
      metadata:
        labels: {yunikorn.apache.org/queue: root.billing}
