apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: bulk}
spec:
  limits: {cpu: 16}
  template:
    metadata: {labels: {pool: bulk}}
    spec:
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.2xlarge]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: convert, namespace: work}
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: bulk}
      containers: [{name: main, image: app, resources: {requests: {cpu: 3, memory: 4Gi}}}]
