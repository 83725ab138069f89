"""The rules of Karpenter 1.14 with its default options. docs/autoscaling.md states them."""
