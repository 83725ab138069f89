apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: serve, labels: {ray.io/gang-scheduling-enabled: "true", yunikorn.apache.org/app-id: serve}}
spec:
  enableInTreeAutoscaling: true
  headGroupSpec: {template: {spec: {containers: [{name: h, resources: {requests: {cpu: 2, memory: 4Gi}}}]}}}
  workerGroupSpecs:
    - {groupName: w, replicas: 1, minReplicas: 1, template: {spec: {containers: [{name: w, resources: {requests: {cpu: 1, memory: 1Gi}}}]}}}
