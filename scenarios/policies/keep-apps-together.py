"""Put an app's pods on few nodes, so that whole nodes come free when it ends. Try it on fragmented-night."""

from yksched import NodeView, PodView


def node_score(node: NodeView, pod: PodView) -> tuple[int, float]:
    """The node with most pods of the same app. An app's first pod goes where YuniKorn would put it."""
    return -sum(other.app == pod.app for other in node.pods), node.yunikorn_score
