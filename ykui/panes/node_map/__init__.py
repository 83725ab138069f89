"""The Map tab: the nodes, filled with the colours of their queues."""
