"""Kubernetes objects, read as the API server, the operators and YuniKorn's shim read them.

`kinds.py` names the reader of each object, the reader gives its `Pods`, and the folder `apps` gathers those into apps.
A *workload* here has Kubernetes' meaning: an object that makes pods, such as a Job or a Deployment.
"""
