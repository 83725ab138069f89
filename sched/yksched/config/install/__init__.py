"""How a config reaches YuniKorn's core.

The Helm chart turns its values into the ConfigMap yunikorn-defaults. A user may add yunikorn-configs, which overrides
it key by key. The shim merges the two, parses its own settings, and hands one key, usually queues.yaml, to the core.

`__init__.pyi` lists the public names. Each is imported when it is first used, so a command loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
