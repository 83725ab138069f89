apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: tally, namespace: etl}
spec:
  type: Scala
  batchScheduler: yunikorn
  sparkConf:
    spark.driver.memory: 2g
    spark.executor.instances: "6"
    spark.executor.cores: "4"
    spark.executor.memory: 8g
  driver: {}
  executor: {}
