apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  queues.yaml: |
    ---
    # a header
    ---
    partitions: [{name: default, queues: [{name: root, submitacl: '*'}]}]
