apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: paused, namespace: a}
spec: {type: Scala, suspend: true, driver: {}, executor: {instances: 2}}
---
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: over, namespace: b}
spec: {jars: "local:///a.jar"}
status: {currentState: {currentStateSummary: ResourceReleased}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: idle, namespace: c}
spec:
  headGroupSpec: {template: {spec: {containers: [{name: h, resources: {requests: {cpu: 1}}}]}}}
  workerGroupSpecs:
    - {groupName: w, suspend: true, replicas: 4, template: {spec: {containers: [{name: w, resources: {requests: {cpu: 1}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: gave-up, namespace: d}
spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
status: {failed: 7, conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}
