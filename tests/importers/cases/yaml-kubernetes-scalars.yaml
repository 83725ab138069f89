apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 010
  template:
    spec:
      containers:
        - name: c
          resources:
            requests:
              cpu: 1
              <<: {cpu: 2}
