apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: tally, namespace: etl}
spec:
  type: Scala
  batchScheduler: yunikorn
  driver: {template: {spec: {tolerations: [{key: pool, operator: Exists}], containers: [{name: spark-kubernetes-driver}]}}}
  executor: {instances: 2, template: {spec: {tolerations: [{key: pool, operator: Exists}], containers: [{name: spark-kubernetes-executor}]}}}
