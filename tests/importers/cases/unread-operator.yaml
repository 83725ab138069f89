apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata: {name: clicks, namespace: streams}
spec:
  flinkVersion: v1_20
  podTemplate:
    metadata:
      labels: {applicationId: clicks, queue: root.streams}
    spec: {schedulerName: yunikorn}
  jobManager: {resource: {cpu: 1, memory: 2048m}}
  taskManager: {replicas: 3, resource: {cpu: 2, memory: 4096m}}
