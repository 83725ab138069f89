apiVersion: v1
kind: Pod
metadata: {name: grown}
spec: {schedulerName: yunikorn, nodeName: node-0, containers: [{name: c, resources: {requests: {cpu: 100}}}]}
status:
  conditions: [{type: PodResizePending, status: "True", reason: Infeasible}]
  containerStatuses: [{name: c, allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}}}]
