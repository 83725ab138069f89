apiVersion: v1
kind: Pod
metadata: {name: shared}
spec:
  resources: {limits: {cpu: 4, memory: 8Gi}}
  containers: [{name: a}, {name: b}]
