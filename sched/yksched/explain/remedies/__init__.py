"""Remedies: changes that were tried on a copy of the run, and that really start a waiting pod sooner.

`__init__.pyi` lists the public names. Each is imported when it is first used, so a command loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
