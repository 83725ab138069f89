apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: tally, namespace: etl}
spec: {type: Scala, driver: {cores: 1, memory: 1g}, executor: {cores: 2, memory: 2g}}
