"""What surrounds the scheduler on a cluster: Kubernetes, YuniKorn's shim, and an autoscaler."""
