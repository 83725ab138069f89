apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata: {name: hourly-audit, namespace: audit}
spec:
  schedule: "0 * * * *"
  template:
    type: Scala
    batchScheduler: yunikorn
    batchSchedulerOptions: {queue: root.audit}
    driver: {cores: 1, memory: 1g}
    executor: {cores: 2, memory: 2g, instances: 3}
