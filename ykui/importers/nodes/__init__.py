"""Nodes that do not exist yet: those of the option --nodes, of Karpenter's NodePools and of eksctl's node groups."""
