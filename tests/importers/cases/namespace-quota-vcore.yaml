apiVersion: v1
kind: Namespace
metadata: {name: lab, annotations: {yunikorn.apache.org/namespace.quota: '{"vcore": "4"}'}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: lab}
spec: {replicas: 2, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
