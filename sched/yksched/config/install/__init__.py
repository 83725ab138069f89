"""How a config reaches YuniKorn's core.

The Helm chart turns its values into the ConfigMap yunikorn-defaults. A user may add yunikorn-configs, which overrides
it key by key. The shim merges the two, parses its own settings, and hands one key, usually queues.yaml, to the core.
"""

from yksched.config.install.merging import Install, find_install

__all__ = ["Install", "find_install"]
