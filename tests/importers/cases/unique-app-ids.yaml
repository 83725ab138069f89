apiVersion: v1
kind: Pod
metadata:
  {name: one, namespace: lab, uid: u1, creationTimestamp: "2026-03-01T10:00:00Z",
   labels: {yunikorn.apache.org/app-id: lab-uniqueautogen, queue: root.a}, annotations: {yunikorn.apache.org/user.info: '{"user":"ann"}'}}
spec: {schedulerName: yunikorn, containers: [{name: c, resources: {requests: {cpu: 1}}}]}
---
apiVersion: v1
kind: Pod
metadata:
  {name: two, namespace: lab, uid: u2, creationTimestamp: "2026-03-01T10:00:05Z",
   labels: {yunikorn.apache.org/app-id: lab-uniqueautogen, queue: root.b}, annotations: {yunikorn.apache.org/user.info: '{"user":"bob"}'}}
spec: {schedulerName: yunikorn, containers: [{name: c, resources: {requests: {cpu: 1}}}]}
