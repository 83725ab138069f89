"""Keep whole GPU nodes free for the pods that need one. Try it on gpus-are-scattered."""

from yksched import NodeView, PodView

GPU = "nvidia.com/gpu"


def node_score(node: NodeView, pod: PodView) -> tuple[int, float]:
    """The node with the fewest free GPUs, and among those the one that YuniKorn prefers.

    So a pod with GPUs fills a node that is in use already, and a pod without them goes where none is left to strand.
    """
    return node.free.get(GPU, 0), node.yunikorn_score
