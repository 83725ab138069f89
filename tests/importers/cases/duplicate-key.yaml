apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: rollup, namespace: reports}
spec:
  type: Scala
  sparkConf:
    spark.sql.shuffle.partitions: "200"
    spark.sql.adaptive.enabled: "true"
    spark.sql.shuffle.partitions: "64"
  driver: {cores: 1, memory: 1g}
  executor: {cores: 1, memory: 1g, instances: 2}
