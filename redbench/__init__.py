"""Frozen benchmark cases that tell whether an AI pipeline really got better.

Whatever a verb does, a function here does. `__init__.pyi` lists the names, and each is imported
on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
