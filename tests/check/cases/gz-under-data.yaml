apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  queues.yaml.gz: H4sIAAAAAAAAAytILCrJLMnMzyu2UoiuzkvMTbVSSElNSyzNKdFRKCxNLU1FkijKzweKFpcm5WaWJCbnWCkoaSlhqqrKLChITamNBUEuAAqYQoZgAAAA
