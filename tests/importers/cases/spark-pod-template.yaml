apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: fit, namespace: ml}
spec:
  type: Scala
  driver:
    template:
      metadata: {labels: {yunikorn.apache.org/queue: root.ml}}
      spec: {containers: [{name: spark-kubernetes-driver}]}
  executor:
    instances: 2
    template:
      metadata: {labels: {yunikorn.apache.org/queue: root.ml}}
      spec:
        containers:
          - {name: spark-kubernetes-executor, resources: {limits: {nvidia.com/gpu: 1}}}
          - {name: shipper, resources: {requests: {cpu: 2, memory: 4Gi}}}
