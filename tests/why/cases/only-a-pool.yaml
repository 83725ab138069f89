apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec: {template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge]}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: solo}
spec: {containers: [{name: main, resources: {requests: {cpu: 3, memory: 6Gi}}}]}
