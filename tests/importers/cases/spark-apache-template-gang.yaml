apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: fit, namespace: ml}
spec:
  jars: local:///fit.jar
  sparkConf: {spark.kubernetes.scheduler.name: yunikorn, spark.executor.instances: "3"}
  driverSpec:
    podTemplateSpec:
      metadata:
        labels: {yunikorn.apache.org/queue: root.ml}
        annotations:
          yunikorn.apache.org/schedulingPolicyParameters: gangSchedulingStyle=Hard
          yunikorn.apache.org/task-groups: '[{"name":"ex","minMember":3,"minResource":{"cpu":"1","memory":"2Gi"}}]'
      spec: {containers: [{name: spark-kubernetes-driver}]}
