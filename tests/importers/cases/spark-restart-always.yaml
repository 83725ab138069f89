# The operator submits it again whenever it ends.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: clicks}
spec:
  type: Scala
  restartPolicy: {type: Always}
  driver: {cores: 1, memory: 1g}
  executor: {cores: 2, memory: 2g, instances: 2}
