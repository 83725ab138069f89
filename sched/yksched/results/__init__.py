"""The results of a run: waits, usage, outcomes and lost work.

`__init__.pyi` lists the public names. Each is imported when it is first used, so a command loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
