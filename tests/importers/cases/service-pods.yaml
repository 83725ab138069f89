apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-5d8f-aaaaa, namespace: shop, creationTimestamp: "2026-01-01T00:00:01Z", labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f}]}
  spec: {schedulerName: yunikorn, nodeName: n1, containers: [{name: c, resources: {requests: {cpu: "3"}}}]}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-5d8f-bbbbb, namespace: shop, creationTimestamp: "2026-01-01T00:00:01Z", labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f}]}
  spec: {schedulerName: yunikorn, nodeName: n1, containers: [{name: c, resources: {requests: {cpu: "3"}}}]}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: batch, namespace: etl, creationTimestamp: "2026-01-01T00:00:01Z"}
  spec: {schedulerName: yunikorn, containers: [{name: c, resources: {requests: {cpu: "6"}}}]}
  status: {phase: Pending}
