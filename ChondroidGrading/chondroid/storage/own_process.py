"""For a process that is our own, and never a caller's."""

import atexit
import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """Libraries make a million objects as they load, and Python would search them for garbage again and again."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def collect_after_case() -> None:
    """An image is one object, however large, so it could wait long for the next collection."""
    gc.collect(1)
