apiVersion: ray.io/v1
kind: RayJob
metadata: {name: tune, labels: {ray.io/gang-scheduling-enabled: "true", yunikorn.apache.org/app-id: tune}}
spec:
  submissionMode: SidecarMode
  rayClusterSpec:
    headGroupSpec: {template: {spec: {containers: [{name: h, resources: {requests: {cpu: 1, memory: 1Gi}}}]}}}
    workerGroupSpecs:
      - groupName: w
        replicas: 2
        minReplicas: 2
        template:
          spec:
            initContainers: [{name: mesh, restartPolicy: Always, resources: {requests: {cpu: 1}}}]
            containers: [{name: w, resources: {requests: {cpu: 1, memory: 1Gi}}}]
