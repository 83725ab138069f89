"""What Kubernetes and YuniKorn's shim add between a pod's creation and the scheduler. The scheduler knows none of it.

The shim works once a second, so pods reach the scheduler late.
Pods end one at a time, and are deleted when the pod that owns them is lost.
Upstream: pkg/cache of yunikorn-k8shim.
"""
