# KubeRay deletes the cluster only ten minutes after the job's end.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: embed}
spec:
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    headGroupSpec: {template: {spec: {containers: [{name: ray, resources: {requests: {cpu: 1, memory: 2Gi}}}]}}}
    workerGroupSpecs: [{groupName: cpu, replicas: 2, template: {spec: {containers: [{name: ray, resources: {requests: {cpu: 4, memory: 8Gi}}}]}}}]
