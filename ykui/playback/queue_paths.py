"""The paths of queues, such as root.ml.training."""


def path_and_ancestors(path: str) -> list[str]:
    """For root.ml.training: root, root.ml and root.ml.training."""
    names = path.split(".")
    return [".".join(names[:depth]) for depth in range(1, len(names) + 1)]
