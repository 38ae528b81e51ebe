"""Learn the rules by which people screen products.

The examples in the help assume `import shortlist as sl`. Those about studies also assume the templates that
`init_study` writes, in the folders `gps` and `shop`, and that the second was fielded and exported to `export`.
"""

from types import FunctionType

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """Public functions check their arguments here, at the door, so that calls within the package need not."""
    public = _load(name)
    if isinstance(public, FunctionType):
        from shortlist.runtime.arguments import checked

        public = checked(public)
        public.__module__ = __name__  # Where pickle will look for it.
    globals()[name] = public
    return public
