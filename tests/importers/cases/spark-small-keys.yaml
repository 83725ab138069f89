apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: two-queues}
spec:
  type: Scala
  batchScheduler: yunikorn
  batchSchedulerOptions: {queue: root.option}
  driver: {annotations: {yunikorn.apache.org/queue: root.mine}}
  executor: {instances: 1}
---
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: in-r}
spec: {sparkRFiles: "local:///a.R", sparkConf: {spark.driver.memory: 4g}}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: gi}
spec: {type: Scala, batchScheduler: yunikorn, driver: {memory: 4Gi}, executor: {instances: 1}}
