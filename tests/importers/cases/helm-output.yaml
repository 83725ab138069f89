Pulled: registry/x:1.0
Digest: sha256:abc
---
apiVersion: batch/v1
kind: Job
metadata:
  name: etl
  namespace: data
spec:
  parallelism: 2
  template:
    spec:
      containers:
      - name: c
        image: x
        resources:
          requests: {cpu: "1", memory: 1Gi}
