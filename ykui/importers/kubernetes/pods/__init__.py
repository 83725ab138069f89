"""From a pod's spec to what the scheduler sees of it: its request, its priority and the nodes that it can use."""
