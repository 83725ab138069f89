apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  service.schedulingInterval: "500"
  queues.yaml: |
    partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: etl}]}]}]
