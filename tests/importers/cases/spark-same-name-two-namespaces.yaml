apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: nightly, namespace: red}
spec: {type: Scala, batchScheduler: yunikorn, driver: {cores: 1}, executor: {instances: 2, cores: 1}}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: nightly, namespace: blue}
spec: {type: Scala, batchScheduler: yunikorn, driver: {cores: 1}, executor: {instances: 3, cores: 2}}
