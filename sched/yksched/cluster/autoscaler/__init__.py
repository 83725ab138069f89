"""Our model of an autoscaler: the part that Cluster Autoscaler and Karpenter have in common.

YuniKorn marks the pods that deserve a node (scheduler/marking.py). Every 10 s the autoscaler scans the cluster.
It adds nodes to its pools for the marked pods, and removes nodes that have been empty for long enough.
"""
