apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  queues.yaml: "partitions: [{name: default, queues: [{name: root, submitacl: '*'}]}]"
binaryData:
  queues.yaml.gz: H4sIAAAAAAAAAytILCrJLMnMzyu2UoiuzkvMTbVSSElNSyzNKdFRKCxNLU1FkijKzweKFpcm5WaWJCbnWCkoaSlhqqrKLChITamNBUEuAAqYQoZgAAAA
