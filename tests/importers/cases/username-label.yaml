apiVersion: batch/v1
kind: Job
metadata: {name: mine}
spec:
  template:
    metadata: {labels: {yunikorn.apache.org/username: ann}}
    spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}
