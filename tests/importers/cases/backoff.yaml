# It borrows the whole node, and fails when one of its pods is preempted.
apiVersion: batch/v1
kind: Job
metadata: {name: batch}
spec:
  backoffLimit: 0
  parallelism: 4
  completions: 4
  template:
    metadata: {labels: {applicationId: batch, queue: root.batch}}
    spec:
      restartPolicy: Never
      containers: [{name: main, resources: {requests: {cpu: 1}}}]
