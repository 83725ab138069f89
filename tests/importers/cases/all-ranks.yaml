# Eight ranks, which work only while all of them run.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: ddp, namespace: growth}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: {spec: {schedulerName: yunikorn, containers: [{name: pytorch, image: x, resources: {limits: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}}}]}}
    Worker:
      replicas: 7
      template: {spec: {schedulerName: yunikorn, containers: [{name: pytorch, image: x, resources: {limits: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}}}]}}
