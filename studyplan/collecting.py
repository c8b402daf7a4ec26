"""Keeps Python's garbage collector from work that finds nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a block that mostly imports: what it makes stays, and looking through that takes a fifth of its time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves it all to the oldest generation unseen.
            gc.freeze()
            gc.unfreeze()
        if was_running:
            gc.enable()
