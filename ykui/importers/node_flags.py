"""The former place of `parse_nodes`."""

from ykui.importers.nodes.flag import parse_nodes

__all__ = ["parse_nodes"]
