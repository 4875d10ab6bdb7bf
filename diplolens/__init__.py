"""Find propaganda techniques and strategic narratives in posts by diplomats and governments."""

import lazy_loader

__version__ = "0.3.0"

# The public names are in __init__.pyi. Each is imported on first use, so commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
