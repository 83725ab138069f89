apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-config}
data:
  queues.yaml: |
    partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: etl}]}]}]
